package sandboxtest

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/lists"
)

// Object is a request's body.
type Object = map[string]any

// JSON is any decoded JSON value.
type JSON struct{ Value any }

// Get follows a path such as "jobs.0.name". What is not there is null.
func (j JSON) Get(path string) JSON {
	for step := range strings.SplitSeq(path, ".") {
		object, _ := j.Value.(Object)
		if i, err := strconv.Atoi(step); err == nil && i < len(j.List()) {
			j = j.List()[i]
		} else {
			j = JSON{object[step]}
		}
	}
	return j
}

// Text returns the value at a path as JSON spells it, but a string without quotes.
func (j JSON) Text(path string) string {
	value := j.Get(path).Value
	if text, ok := value.(string); ok {
		return text
	}
	data, _ := json.Marshal(value) // it was decoded from JSON
	return string(data)
}

// Number returns the number at a path, or 0.
func (j JSON) Number(path string) float64 {
	number, _ := j.Get(path).Value.(float64)
	return number
}

// List returns an array's elements.
func (j JSON) List() []JSON {
	values, _ := j.Value.([]any)
	return lists.Map(values, func(value any) JSON { return JSON{value} })
}

// Each returns Text(path) of each element of an array.
func (j JSON) Each(path string) []string {
	var texts []string
	for _, element := range j.List() {
		texts = append(texts, element.Text(path))
	}
	return texts
}

// Decode returns data as JSON, or null if it is not.
func Decode(data []byte) JSON {
	var j JSON
	_ = json.Unmarshal(data, &j.Value)
	return j
}

// Reply is an answer, whatever its status.
type Reply struct {
	JSON
	Status int
	Header http.Header
	Body   []byte
}

// PersonAgent is the User-Agent of a test's own requests, which a Spoiler leaves alone.
const PersonAgent = "sandboxtest"

// Client is a person at GitHub's API. It shares no code with the agent's client.
type Client struct {
	TB        testing.TB
	API, Repo string
	Token     string
}

// Do sends a request and follows no redirect. A target is a URL, a path from the
// API's root if it starts with a slash, or else a path in the repository.
// Headers come in pairs.
func (c Client) Do(method, target string, body any, headers ...string) Reply {
	c.TB.Helper()
	if strings.HasPrefix(target, "/") {
		target = c.API + target
	} else if !strings.HasPrefix(target, "http") {
		target = c.API + "/repos/" + c.Repo + "/" + target
	}
	var data []byte
	var err error
	if body != nil {
		data, err = json.Marshal(body)
		c.check(err)
	}
	request, err := http.NewRequest(method, target, bytes.NewReader(data))
	c.check(err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", PersonAgent)
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	for i := 0; i+1 < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	c.check(err)
	data, err = io.ReadAll(response.Body)
	c.check(err)
	c.check(response.Body.Close())
	return Reply{JSON: Decode(data), Status: response.StatusCode, Header: response.Header, Body: data}
}

func (c Client) check(err error) {
	c.TB.Helper()
	if err != nil {
		c.TB.Fatal(err)
	}
}

// Want is Do for a request that must get a status.
func (c Client) Want(status int, method, target string, body any, headers ...string) Reply {
	c.TB.Helper()
	reply := c.Do(method, target, body, headers...)
	if reply.Status != status {
		c.TB.Fatalf("%s %s: status %d, want %d: %.500s", method, target, reply.Status, status, reply.Body)
	}
	return reply
}

// Get reads something that must be there.
func (c Client) Get(format string, args ...any) Reply {
	c.TB.Helper()
	return c.Want(http.StatusOK, http.MethodGet, fmt.Sprintf(format, args...), nil)
}

// File returns a file's text at a ref.
func (c Client) File(ref, path string) string {
	c.TB.Helper()
	return string(c.Want(http.StatusOK, http.MethodGet, "contents/"+path+"?ref="+ref, nil, "Accept", "application/vnd.github.raw").Body)
}

// Commit writes files to a branch, which starts from main if it is new, and returns the commit.
func (c Client) Commit(branch, message string, files map[string]string) string {
	c.TB.Helper()
	tip := c.Do(http.MethodGet, "git/ref/heads/"+branch, nil)
	parent := tip.Text("object.sha")
	if tip.Status == http.StatusNotFound {
		parent = c.Get("git/ref/heads/main").Text("object.sha")
	}
	tree := c.Get("git/commits/%s", parent).Text("tree.sha")
	if len(files) > 0 {
		var entries []Object
		for path, content := range files {
			entries = append(entries, Object{"path": path, "mode": "100644", "type": "blob", "content": content})
		}
		tree = c.Want(http.StatusCreated, http.MethodPost, "git/trees", Object{"base_tree": tree, "tree": entries}).Text("sha")
	}
	sha := c.Want(http.StatusCreated, http.MethodPost, "git/commits", Object{"message": message, "tree": tree, "parents": []string{parent}}).Text("sha")
	if tip.Status == http.StatusNotFound {
		c.Want(http.StatusCreated, http.MethodPost, "git/refs", Object{"ref": "refs/heads/" + branch, "sha": sha})
	} else {
		c.Want(http.StatusOK, http.MethodPatch, "git/refs/heads/"+branch, Object{"sha": sha})
	}
	return sha
}

// Open opens a pull request from a branch into main.
func (c Client) Open(branch string, draft bool) Reply {
	c.TB.Helper()
	return c.Want(http.StatusCreated, http.MethodPost, "pulls", Object{"title": branch, "head": branch, "base": "main", "draft": draft})
}

// Label adds labels to a pull request.
func (c Client) Label(number string, labels ...string) {
	c.TB.Helper()
	c.Want(http.StatusOK, http.MethodPost, "issues/"+number+"/labels", Object{"labels": labels})
}

// Dispatch starts a workflow on main and returns the run's ID.
func (c Client) Dispatch(workflow string, inputs Object) string {
	c.TB.Helper()
	body := Object{"ref": "main", "inputs": inputs, "return_run_details": true}
	return c.Want(http.StatusOK, http.MethodPost, "actions/workflows/"+workflow+"/dispatches", body).Text("workflow_run_id")
}

// Await waits for a run to reach a status and returns the run.
func (c Client) Await(run, status string) Reply {
	c.TB.Helper()
	var reply Reply
	Eventually(c.TB, "run "+run+" is "+status, func() bool {
		reply = c.Get("actions/runs/%s", run)
		return reply.Text("status") == status
	})
	return reply
}

// Jobs returns the jobs of a run's latest attempt.
func (c Client) Jobs(run string) JSON {
	c.TB.Helper()
	return c.all("actions/runs/"+run+"/jobs", "jobs")
}

func (c Client) all(path, field string) JSON {
	c.TB.Helper()
	var all []any
	for page := 1; ; page++ {
		reply := c.Get("%s?per_page=100&page=%d", path, page)
		values, _ := reply.Get(field).Value.([]any)
		if all = append(all, values...); !strings.Contains(reply.Header.Get("Link"), `rel="next"`) {
			return JSON{all}
		}
	}
}

// Download follows a redirect to storage, leaving the token behind.
func (c Client) Download(target string) []byte {
	c.TB.Helper()
	link := c.Want(http.StatusFound, http.MethodGet, target, nil).Header.Get("Location")
	return Client{TB: c.TB}.Want(http.StatusOK, http.MethodGet, link, nil).Body
}

// Artifacts returns the files, as JSON, of a run's artifacts whose names have a prefix.
func (c Client) Artifacts(run, prefix string) []JSON {
	c.TB.Helper()
	return lists.Map(c.ArtifactFiles(run, prefix), Decode)
}

// ArtifactFiles is Artifacts for files that are not JSON.
func (c Client) ArtifactFiles(run, prefix string) [][]byte {
	c.TB.Helper()
	var files [][]byte
	for _, artifact := range c.all("actions/runs/"+run+"/artifacts", "artifacts").List() {
		if !strings.HasPrefix(artifact.Text("name"), prefix) {
			continue
		}
		data := c.Download(artifact.Text("archive_download_url"))
		archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
		c.check(err)
		for _, file := range archive.File {
			content, err := fs.ReadFile(archive, file.Name)
			c.check(err)
			files = append(files, content)
		}
	}
	return files
}

// Eventually waits until a condition holds, and fails tb if it never does.
func Eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	poll, deadline := time.NewTicker(40*time.Millisecond), time.After(time.Minute)
	defer poll.Stop()
	for !holds() {
		select {
		case <-poll.C:
		case <-deadline:
			tb.Fatalf("gave up waiting until %s", what)
		}
	}
}
