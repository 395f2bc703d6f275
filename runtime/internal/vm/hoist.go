package vm

import (
	"reflect"
	"slices"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/unistring"
)

// In sloppy code, a function that is declared in a block can be used after that block
// too. Scripts written for older engines rely on it, and goja does not do it. So where
// a name is used outside the blocks that declare it, hoist turns each declaration into
// a var at the top of its block.

// functionScope is what a walk has seen of one function.
type functionScope struct {
	variables *[]*ast.VariableDeclaration
	strict    bool
	blocks    []*[]ast.Statement       // its nested lists that declare functions
	inside    map[unistring.String]int // uses of such a name within those lists
}

type hoister struct {
	uses    map[unistring.String]int // of each name so far
	scope   *functionScope
	changed bool
}

// hoist reports whether it changed the tree.
func hoist(tree *ast.Program) bool {
	h := &hoister{uses: map[unistring.String]int{}, scope: &functionScope{strict: true}}
	h.walk(reflect.ValueOf(tree.Body))
	return h.changed
}

func (h *hoister) walk(v reflect.Value) {
	switch v.Kind() {
	case reflect.Interface:
		h.walk(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			h.walk(v.Index(i))
		}
	case reflect.Pointer:
		if !v.IsNil() && !h.visit(v.Interface()) {
			h.walk(v.Elem())
		}
	case reflect.Struct:
		if identifier, ok := v.Interface().(ast.Identifier); ok {
			h.uses[identifier.Name]++
			return
		}
		for i := range v.NumField() {
			if v.Field(i).CanInterface() {
				h.walk(v.Field(i))
			}
		}
	}
}

// visit walks the nodes that matter, and reports whether this is one.
func (h *hoister) visit(node any) bool {
	switch n := node.(type) {
	case *ast.FunctionLiteral:
		h.function(&n.DeclarationList, n.ParameterList, n.Body)
	case *ast.ArrowFunctionLiteral:
		body, isBlock := n.Body.(*ast.BlockStatement)
		if isBlock {
			h.function(&n.DeclarationList, n.ParameterList, body)
		}
		return isBlock
	case *ast.BlockStatement:
		h.block(&n.List)
	case *ast.CaseStatement:
		h.walk(reflect.ValueOf(n.Test))
		h.block(&n.Consequent)
	case *ast.ClassLiteral, *ast.VariableDeclaration: // always strict; a repeat of the statements
	default:
		return false
	}
	return true
}

func declaredNames(list []ast.Statement) (names []unistring.String) {
	for _, statement := range list {
		if d, ok := statement.(*ast.FunctionDeclaration); ok && !d.Function.Async && !d.Function.Generator {
			names = append(names, d.Function.Name.Name)
		}
	}
	return names
}

func (h *hoister) block(list *[]ast.Statement) {
	names := declaredNames(*list)
	if h.scope.strict {
		names = nil
	} else if len(names) > 0 {
		h.scope.blocks = append(h.scope.blocks, list)
	}
	for _, name := range names {
		h.scope.inside[name] -= h.uses[name]
	}
	h.walk(reflect.ValueOf(*list))
	for _, name := range names {
		h.scope.inside[name] += h.uses[name]
	}
}

func isStrict(body *ast.BlockStatement) bool {
	for _, statement := range body.List {
		s, _ := statement.(*ast.ExpressionStatement)
		if s == nil {
			break
		}
		if directive, ok := s.Expression.(*ast.StringLiteral); !ok || directive.Value == "use strict" {
			return ok
		}
	}
	return false
}

func (h *hoister) function(variables *[]*ast.VariableDeclaration, parameters *ast.ParameterList, body *ast.BlockStatement) {
	outer, outerUses := h.scope, h.uses
	scope := &functionScope{variables: variables, strict: outer.variables != nil && outer.strict || isStrict(body), inside: map[unistring.String]int{}}
	h.scope, h.uses = scope, map[unistring.String]int{}
	h.walk(reflect.ValueOf(parameters))
	inParameters := h.uses
	h.uses = map[unistring.String]int{}
	h.walk(reflect.ValueOf(body.List))
	for _, list := range scope.blocks {
		h.rewrite(list, func(name unistring.String) bool { return h.uses[name] > scope.inside[name] && inParameters[name] == 0 })
	}
	for name, count := range h.uses {
		outerUses[name] += count
	}
	h.scope, h.uses = outer, outerUses
}

func (h *hoister) rewrite(list *[]ast.Statement, escapes func(unistring.String) bool) {
	var hoisted []ast.Statement
	rest := slices.DeleteFunc(*list, func(statement ast.Statement) bool {
		if names := declaredNames([]ast.Statement{statement}); len(names) == 0 || !escapes(names[0]) {
			return false
		}
		function := statement.(*ast.FunctionDeclaration).Function
		bindings := []*ast.Binding{{Target: function.Name, Initializer: function}}
		function.Name = nil // it takes the variable's
		hoisted = append(hoisted, &ast.VariableStatement{Var: function.Function, List: bindings})
		*h.scope.variables = append(*h.scope.variables, &ast.VariableDeclaration{Var: function.Function, List: bindings})
		return true
	})
	*list, h.changed = append(hoisted, rest...), h.changed || len(hoisted) > 0
}
