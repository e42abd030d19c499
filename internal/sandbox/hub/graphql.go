package hub

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/lists"
)

// The two mutations that REST lacks are all the GraphQL there is, so they are
// recognised by shape: an operation, the mutation, its input and a selection.
var (
	draftMutation = regexp.MustCompile(`^\s*mutation\s*\w*\s*(\([^()]*\))?\s*\{\s*(?:(\w+)\s*:\s*)?` +
		`(markPullRequestReadyForReview|convertPullRequestToDraft)\s*\(\s*input\s*:\s*` +
		`(?:\$(\w+)|\{\s*pullRequestId\s*:\s*(?:\$(\w+)|"([^"]*)")[\s,]*\})\s*\)\s*\{([\w\s,{}]*)\}\s*\}\s*$`)
	pullSelection = regexp.MustCompile(`pullRequest\s*\{([\w\s,]+)\}`)
	fieldName     = regexp.MustCompile(`[^\s,]+`)
)

type mutation struct {
	name, alias string
	node        string
	fields      []string // of the payload
	pullFields  []string
}

func parseMutation(query string, variables object) (mutation, error) {
	m := draftMutation.FindStringSubmatch(query)
	if m == nil {
		return mutation{}, fmt.Errorf("only markPullRequestReadyForReview and convertPullRequestToDraft are served, each with an input and a selection")
	}
	declarations, inputVariable, idVariable, selection := m[1], m[4], m[5], m[7]
	parsed := mutation{name: m[3], alias: cmp.Or(m[2], m[3]), node: m[6]}
	variable, kind := idVariable, "ID"
	if inputVariable != "" {
		variable, kind = inputVariable, strings.ToUpper(parsed.name[:1])+parsed.name[1:]+"Input"
		variables, _ = variables[inputVariable].(object)
		idVariable = "pullRequestId"
	}
	if variable != "" {
		if !strings.Contains(strings.Join(strings.Fields(declarations), ""), "$"+variable+":"+kind+"!") {
			return mutation{}, fmt.Errorf("variable $%s must be declared as a non-null %s", variable, kind)
		}
		parsed.node, _ = variables[idVariable].(string)
	}
	if inner := pullSelection.FindStringSubmatch(selection); inner != nil {
		parsed.pullFields = fieldName.FindAllString(inner[1], -1)
	}
	parsed.fields = fieldName.FindAllString(pullSelection.ReplaceAllString(selection, " "), -1)
	return parsed, parsed.checkSelection()
}

func (m mutation) checkSelection() error {
	if len(m.fields)+len(m.pullFields) == 0 {
		return fmt.Errorf("field '%s' must have selections", m.name)
	}
	for _, field := range m.fields {
		if field != "clientMutationId" {
			return fmt.Errorf("field '%s' doesn't exist on the payload of '%s', or needs selections", field, m.name)
		}
	}
	for _, field := range m.pullFields {
		if !slices.Contains([]string{"id", "number", "isDraft"}, field) {
			return fmt.Errorf("field '%s' is not served on type 'PullRequest'", field)
		}
	}
	return nil
}

// graphQL fails as GitHub's does: with status 200 and a list of errors.
func (h *Hub) graphQL(c *call) (any, error) {
	var in struct {
		Query     string
		Variables object
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	m, err := parseMutation(in.Query, in.Variables)
	if err != nil {
		return object{"errors": []object{{"message": err.Error()}}}, nil
	}
	failure := func(kind, message string) (any, error) {
		return object{"data": object{m.alias: nil}, "errors": []object{{"type": kind, "path": []string{m.alias}, "message": message}}}, nil
	}
	if err := h.noticePushes(); err != nil {
		return nil, err
	}
	p, found := lists.Find(h.pulls, func(p *pull) bool { return nodeID("PR", p.id) == m.node })
	if !found {
		return failure("NOT_FOUND", fmt.Sprintf("Could not resolve to a node with the global id of '%s'", m.node))
	}
	if !p.open() {
		return failure("UNPROCESSABLE", "Pull request is closed.")
	}
	if err := h.setDraft(c.user, p, m.name == "convertPullRequestToDraft"); err != nil {
		return nil, err
	}

	payload, selected := object{}, object{}
	for _, field := range m.fields {
		payload[field] = nil
	}
	for _, field := range m.pullFields {
		selected[field] = object{"id": m.node, "number": p.number, "isDraft": p.draft}[field]
		payload["pullRequest"] = selected
	}
	return object{"data": object{m.alias: payload}}, nil
}

func (h *Hub) setDraft(by *user, p *pull, draft bool) error {
	if p.draft == draft {
		return nil
	}
	p.draft = draft
	if draft {
		h.record(by, p, "convert_to_draft", nil)
		return h.pullEvent(by, p, "converted_to_draft", "")
	}
	h.record(by, p, "ready_for_review", nil)
	return h.pullEvent(by, p, "ready_for_review", "")
}
