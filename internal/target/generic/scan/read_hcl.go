package scan

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// readHCL adds the blocks and attributes of a Terraform, Nomad or Bake file.
func (r *reader) readHCL(root *node, span Span) *parseProblem {
	source := r.data[span.Start:span.End]
	if bracketDepth(source) > maxDepth {
		return &parseProblem{1, fmt.Sprintf("it is nested deeper than the limit of %d levels", maxDepth)}
	}
	parsed, diagnostics := hclsyntax.ParseConfig(source, r.path, hcl.Pos{Line: 1, Column: 1, Byte: span.Start})
	if diagnostics.HasErrors() {
		problem := &parseProblem{line: 1, cause: diagnostics[0].Summary}
		if at := diagnostics[0].Subject; at != nil {
			problem.line = at.Start.Line
		}
		return problem
	}
	if body, ok := parsed.Body.(*hclsyntax.Body); ok {
		r.addBody(root, body)
	}
	return nil
}

// bracketDepth guards a parser that recurses without a limit.
func bracketDepth(source []byte) int {
	depth, deepest := 0, 0
	for _, b := range source {
		switch b {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth = max(depth-1, 0)
		}
		deepest = max(deepest, depth)
	}
	return deepest
}

func hclSpan(at hcl.Range) Span { return Span{at.Start.Byte, max(at.Start.Byte, at.End.Byte)} }

func (r *reader) addBody(parent *node, body *hclsyntax.Body) {
	attributes := slices.SortedFunc(maps.Values(body.Attributes), func(a, b *hclsyntax.Attribute) int {
		return a.SrcRange.Start.Byte - b.SrcRange.Start.Byte
	})
	for _, attribute := range attributes {
		r.addExpression(parent, attribute.Name, attribute.Expr).start = attribute.SrcRange.Start.Byte
	}
	for _, block := range body.Blocks {
		name := strings.Join(slices.Concat([]string{block.Type}, block.Labels), ".")
		r.addBody(parent.add(name, hclSpan(block.Range())), block.Body)
	}
}

func (r *reader) addExpression(parent *node, name string, expression hclsyntax.Expression) *node {
	span := hclSpan(expression.Range())
	n := parent.add(name, span)
	var items []hclsyntax.Expression
	switch e := expression.(type) {
	case *hclsyntax.ObjectConsExpr:
		for _, item := range e.Items {
			r.addExpression(n, strings.Trim(r.slice(hclSpan(item.KeyExpr.Range())), `"`), item.ValueExpr)
		}
	case *hclsyntax.TupleConsExpr:
		items = e.Exprs
	case *hclsyntax.FunctionCallExpr:
		items = e.Args
	case *hclsyntax.ConditionalExpr:
		items = []hclsyntax.Expression{e.TrueResult, e.FalseResult}
	case *hclsyntax.ParenthesesExpr:
		items = []hclsyntax.Expression{e.Expression}
	case *hclsyntax.ScopeTraversalExpr:
		n.value = slices.Concat(separator("${"), n.textAt(span), separator("}"))
	case *hclsyntax.TemplateExpr, *hclsyntax.TemplateWrapExpr, *hclsyntax.LiteralValueExpr:
		source := r.data[span.Start:span.End]
		if bytes.HasPrefix(source, []byte("<<")) {
			start := span.Start + bytes.IndexByte(source, '\n') + 1
			r.readEmbedded(n, Span{start, max(start, r.lineAround(span.End-1).Start)})
		} else if string(source) != "null" {
			n.value = n.textAt(span).unquoted()
		}
	}
	n.isList = items != nil
	for _, item := range items {
		r.addExpression(n, "", item)
	}
	return n
}
