package gateway

import (
	"encoding/json"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

var update = flag.Bool("update", false, "write openapi.json anew")

type object = map[string]any

var wildcard = regexp.MustCompile(`\{(\w+)(?:\.{3})?\}`)

// A description gathers the OpenAPI document of some routes.
type description struct {
	t       *testing.T
	paths   map[string]object
	schemas object
}

func (d *description) schema(of reflect.Type) any {
	if of.Kind() == reflect.Slice && of.Elem().Kind() == reflect.Struct {
		return object{"type": "array", "items": d.schema(of.Elem())}
	}
	text := func(values ...any) *jsonschema.Schema { return &jsonschema.Schema{Type: "string", Enum: values} }
	schema, err := jsonschema.ForType(of, &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[approval.Classes]():     {Type: "string", Description: "read, write and destructive, joined by commas; or all, or none"},
		reflect.TypeFor[mask.Secret]():          {Type: "string", Format: "password"},
		reflect.TypeFor[api.Environment]():      text(api.Live, api.Test),
		reflect.TypeFor[targethost.ShellKind](): text(targethost.ShellPOSIX, targethost.ShellRaw, targethost.ShellSFTP),
		reflect.TypeFor[api.Mode]():             text(api.Enforce, api.LogOnly),
		reflect.TypeFor[api.Role]():             text(api.Operator, api.Member),
		reflect.TypeFor[observe.Scope]():        text(observe.ScopeRead, observe.ScopeRequest, observe.ScopeManage),
		reflect.TypeFor[[]byte]():               {Type: "string", ContentEncoding: "base64"},
		reflect.TypeFor[jsonschema.Schema]():    {Type: "object", Description: "a JSON Schema"},
		reflect.TypeFor[json.RawMessage]():      {},
	}})
	require.NoError(d.t, err)
	if of.Kind() != reflect.Struct {
		return schema
	}
	d.schemas[of.String()] = schema
	return object{"$ref": "#/components/schemas/" + of.String()}
}

func (d *description) content(of reflect.Type, media string) object {
	return object{media: object{"schema": d.schema(of)}}
}

func (d *description) add(r route) {
	method, path, _ := strings.Cut(strings.ReplaceAll(r.pattern, "...", ""), " ")
	responses := object{"default": object{"$ref": "#/components/responses/failure"}}
	operation := object{"summary": r.summary, "responses": responses, "security": []object{}}
	if r.role != anyone {
		operation["security"] = []object{{string(r.role): []string{}}}
	}
	var parameters []object
	for _, name := range wildcard.FindAllStringSubmatch(path, -1) {
		parameters = append(parameters, object{"name": name[1], "in": "path", "required": true, "schema": object{"type": "string"}})
	}
	for _, name := range r.query {
		parameters = append(parameters, object{"name": name, "in": "query", "schema": object{"type": "string"}})
	}
	if parameters != nil {
		operation["parameters"] = parameters
	}
	if r.in != nil {
		operation["requestBody"] = object{"content": d.content(r.in, "application/json")}
	}
	switch {
	case r.lines:
		responses["200"] = object{"description": "One on each line", "content": d.content(r.out, "application/x-ndjson")}
	case r.out != nil:
		responses["200"] = object{"description": "Done", "content": d.content(r.out, "application/json")}
	default:
		responses["2XX"] = object{"description": "Done"}
	}
	if d.paths[path] == nil {
		d.paths[path] = object{}
	}
	d.paths[path][strings.ToLower(method)] = operation
}

func TestOpenAPIFileDescribesTheRoutes(t *testing.T) {
	d := &description{t: t, paths: map[string]object{}, schemas: object{}}
	for _, r := range openBare(t).routes() {
		d.add(r)
	}
	bearer := object{"type": "http", "scheme": "bearer"}
	want, err := json.MarshalIndent(object{
		"openapi": "3.1.0",
		"info":    object{"title": "hostlink gateway", "version": "1"},
		"paths":   d.paths,
		"components": object{
			"schemas":         d.schemas,
			"responses":       object{"failure": object{"description": "A failure", "content": d.content(bodyType[tools.Failure](), "application/json")}},
			"securitySchemes": object{string(api.Operator): bearer, string(api.Member): bearer, string(agentRole): bearer},
		},
	}, "", "  ")
	require.NoError(t, err)
	if *update {
		require.NoError(t, os.WriteFile("openapi.json", append(want, '\n'), 0o644))
	}
	got, err := os.ReadFile("openapi.json")
	require.NoError(t, err)
	same := slices.Equal(strings.Fields(string(got)), strings.Fields(string(want))) // either is too long to print
	assert.True(t, same, "the file is out of date: run go test -run OpenAPI -update")
}

func openBare(t *testing.T) *Gateway {
	t.Helper()
	g, err := Open(t.Context(), Config{Dir: t.TempDir()})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, g.Close()) })
	return g
}

func TestEachRouteRefusesEveryOtherRole(t *testing.T) {
	g := openBare(t)
	tokens := map[api.Role]string{}
	for _, role := range []api.Role{api.Operator, api.Member, agentRole} {
		value, hash := newToken(role)
		g.keyring.add(g.life, hash, api.Token{Name: "someone", Role: role, Scopes: []observe.Scope{"read", "request", "manage"}}, nil)
		tokens[role] = value
	}
	for _, r := range g.routes() {
		if r.role == anyone {
			continue
		}
		method, path, _ := strings.Cut(wildcard.ReplaceAllString(r.pattern, "x"), " ")
		status := func(authorization string) int {
			request, answer := httptest.NewRequest(method, path, nil), httptest.NewRecorder()
			request.Header.Set("Authorization", authorization)
			g.ServeHTTP(answer, request)
			return answer.Code
		}
		for _, wrong := range []string{"", "Bearer ", "Bearer " + tokens[r.role] + "x", "Bearer " + hashToken(tokens[r.role]), "Basic " + tokens[r.role]} {
			assert.Equal(t, http.StatusUnauthorized, status(wrong), r.pattern)
		}
		for role, token := range tokens {
			if role != r.role {
				assert.Equal(t, http.StatusForbidden, status("Bearer "+token), "%s as %s", r.pattern, role)
			}
		}
	}
}
