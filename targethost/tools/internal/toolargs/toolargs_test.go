package toolargs_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/toolargs"
)

type shared struct {
	Host string `json:"host,omitempty" tool:"unsent"`
}

type args struct {
	shared
	Path    string            `json:"path" jsonschema:"where"`
	Content string            `json:"content" tool:"base64,payload"`
	Env     map[string]string `json:"env,omitempty" tool:"payload"`
	Keys    []string          `json:"keys,omitempty"`
	Limit   int               `json:"limit,omitempty"`
}

func TestSchema(t *testing.T) {
	assert.JSONEq(t, `{"type":"object","additionalProperties":false,"required":["path"],"properties":{
		"host":{"type":"string"}, "path":{"type":"string","description":"where"},
		"content":{"type":"string"}, "content_base64":{"type":"string"},
		"env":{"type":"object","additionalProperties":{"type":"string"}},
		"keys":{"type":"array","items":{"type":"string"}}, "limit":{"type":"integer"}}}`,
		string(toolargs.For[args]().Schema()))
	text := string(toolargs.For[args]().TextSchema())
	assert.Contains(t, text, `"required":["path","content"]`)
	assert.NotContains(t, text, toolargs.TwinSuffix)
}

func TestDecode(t *testing.T) {
	form := toolargs.For[args]()
	for raw, want := range map[string]args{
		`{"host":"h","path":"p","content":"","limit":null}`: {shared: shared{"h"}, Path: "p"},
		`{"path":"p","content_base64":"/wA="}`:              {Path: "p", Content: "\xff\x00"},
		`{"path":"p","content":"","content_base64":"/wA="}`: {Path: "p", Content: "\xff\x00"},
		`{"path":"p","content":"text","content_base64":""}`: {Path: "p", Content: "text"},
	} {
		got, err := form.Decode([]byte(raw))
		require.NoError(t, err, raw)
		assert.Equal(t, want, got)
	}
	for raw, want := range map[string]string{
		``:                                "path is missing",
		`{"path":"p"}`:                    "content is missing",
		`{"Path":"p","content":""}`:       "no field named Path",
		`["hunter2"]`:                     "not one JSON object",
		`{"path":"p","content":""} {}`:    "not one JSON object",
		"{\"path\":\"\xff\"}":             "not UTF-8",
		`{"path":"p","content_base64":7}`: "not standard base64",
		`{"path":"p","content":"","limit":"hunter2"}`:        "limit is not the integer",
		`{"path":"p","content":"","env":{"A":1}}`:            "env is not the object",
		`{"path":"p","content":"a","content_base64":"YQ=="}`: "both given",
	} {
		_, err := form.Decode([]byte(raw))
		require.ErrorIs(t, err, fault.BadArguments, raw)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
	_, err := form.Decode(make([]byte, toolargs.MaxBytes+1))
	require.ErrorIs(t, err, fault.TooLarge)
}

func TestRewrite(t *testing.T) {
	got := args{Path: "p", Content: "c", Env: map[string]string{"k": "v"}}
	toolargs.For[args]().Rewrite(&got, func(text string, use toolargs.Use) string {
		payload := use.Payload
		if payload {
			return strings.ToUpper(text)
		}
		return text + "."
	})
	assert.Equal(t, args{Path: "p.", Content: "C", Env: map[string]string{"k": "V"}}, got)
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"path":"p","content_base64":"/wA=","env":{"a":"b"},"keys":["x"],"limit":3}`))
	form := toolargs.For[args]()
	f.Fuzz(func(t *testing.T, raw []byte) {
		if _, err := form.Decode(raw); err != nil {
			require.ErrorIs(t, err, fault.BadArguments)
		}
	})
}

func TestValuesArriveExactlyOrNotAtAll(t *testing.T) {
	type values struct {
		Count int    `json:"count,omitempty"`
		Text  string `json:"text,omitempty"`
	}
	form := toolargs.For[values]()
	got, err := form.Decode([]byte(`{"count":50.00,"text":"\uFFFD\ud83d\udd11` + "\ufffd" + `"}`))
	require.NoError(t, err)
	assert.Equal(t, values{50, "\ufffd🔑\ufffd"}, got)
	for _, raw := range []string{`{"count":5.5}`, `{"count":5.0e1}`, `{"text":"a\udc80"}`} {
		_, err := form.Decode([]byte(raw))
		require.ErrorContains(t, err, "bad_arguments", raw)
	}
}
