package tools_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// onFakes starts a run on fakes that answer every command with "done", and
// returns them by id.
func onFakes(t *testing.T, config runner.Config, ids ...string) (*testRun, map[string]*hosttest.Fake) {
	t.Helper()
	fakes := map[string]*hosttest.Fake{}
	config.Dir, config.Links = t.TempDir(), map[string]tools.Link{}
	for _, id := range ids {
		fakes[id] = hosttest.NewFake(t).On("*", hosttest.Reply{Stdout: "done\n"})
		config.Links[id] = fakes[id]
	}
	run, err := runner.Start(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, run.Close()) })
	return &testRun{Set: run.Tools(), tb: t, dir: config.Dir, password: fakes[ids[0]].Password()}, fakes
}

// giving returns a tool named give, whose result is whatever value points to.
func giving(value *any) []tools.Tool {
	return []tools.Tool{tools.New(tools.Spec[struct{}]{Name: "give"},
		func(context.Context, *tools.Call, struct{}) (any, error) { return *value, nil })}
}

type (
	escaping  string
	onPointer struct{ text string }
	opaque    struct{ text string }
	inner     struct{ Name string }
	other     struct{ Name string }
	loop      struct{ Next *loop }
)

func (e escaping) MarshalJSON() (out []byte, _ error) {
	for _, r := range e {
		out = fmt.Appendf(out, `\u%04x`, r)
	}
	return fmt.Appendf(nil, `{"%s":["%s"]}`, out, out), nil
}

func (p *onPointer) MarshalText() ([]byte, error) { return []byte(p.text), nil }

func TestAResultOfAnyTypeIsMaskedAndWhole(t *testing.T) {
	const secret, pin = "correct horse", 73914628
	var value any
	r, _ := onFakes(t, runner.Config{Tools: giving(&value), StandIns: []tools.StandIn{
		{Secret: mask.NewSecret("s", secret)}, {Secret: mask.NewSecret("pin", strconv.Itoa(pin))},
	}}, "web")
	for _, c := range []struct {
		value any
		want  string
	}{
		{secret, `{"result":"[masked:s]"}`},
		{nil, `{"result":null}`},
		{[]byte(secret), `{"result":"W21hc2tlZDpzXQ=="}`},
		{[13]byte([]byte(secret)), `{"result":"W21hc2tlZDpzXQ=="}`},
		{[]any{pin, float64(pin), 1.5, uint8(7), json.Number("73914628")}, `{"result":["[masked:pin]","[masked:pin]",1.5,7,"[masked:pin]"]}`},
		{[]string{"caf\xe9 " + secret}, `{"result":["caf\\xe9 [masked:s]"]}`},
		{map[string]any{secret: 1, "[masked:s]": 2, "in": map[int]*string{pin: new(secret)}},
			`{"[masked:s]":1,"[masked:s] (2)":2,"in":{"[masked:pin]":"[masked:s]"}}`},
		{json.RawMessage(`{"z":"correct\u0020horse","a":12345678901234567890}`), `{"z":"[masked:s]","a":12345678901234567890}`},
		{escaping(secret), `{"[masked:s]":["[masked:s]"]}`},
		{struct {
			Untagged string
			Err      error
			Text     onPointer
			Address  netip.Addr
			Skipped  string `json:"-"`
			Empty    string `json:",omitempty"`
		}{secret, errors.New(secret), onPointer{secret}, netip.IPv6Loopback(), secret, ""},
			`{"Untagged":"[masked:s]","Err":"[masked:s]","Text":"[masked:s]","Address":"::1"}`},
		{struct {
			inner
			*other
		}{inner{"a"}, &other{secret}}, `{"Name":"a","Name (2)":"[masked:s]"}`},
	} {
		value = c.value
		got, err := r.Call(t.Context(), "give", nil)
		require.NoError(t, err, c.want)
		assert.Equal(t, c.want, string(got))
		text, err := r.CallText(t.Context(), "give", nil)
		require.NoError(t, err)
		assert.NotContains(t, text, secret)
	}
	cycle := &loop{}
	cycle.Next = cycle
	for _, value = range []any{opaque{secret}, make(chan int), cycle, math.NaN(), json.RawMessage(secret)} {
		assert.NotContains(t, r.fails("failed", "give", nil), secret)
	}
}

func TestAResultOfAnySizeFitsItsClient(t *testing.T) {
	var value any
	r, _ := onFakes(t, runner.Config{Tools: giving(&value)}, "web")
	rapid.Check(t, func(rt *rapid.T) {
		piece := rapid.SampledFrom([]string{"a", "é\n", "\x01", "\xff", "⟦", r.password}).Draw(rt, "piece")
		text, count := strings.Repeat(piece, rapid.IntRange(0, 300).Draw(rt, "length")), rapid.IntRange(1, 40).Draw(rt, "count")
		list, table := make([]string, count), map[string]string{}
		for i := range list {
			list[i], table[strconv.Itoa(i)+text] = text, text
		}
		value = rapid.SampledFrom([]any{list, table, strings.Join(list, ""), []byte(strings.Join(list, ""))}).Draw(rt, "shape")
		ctx := tools.WithLimits(t.Context(), tools.Limits{Size: 2000})
		got, err := r.Call(ctx, "give", nil)
		require.NoError(rt, err)
		require.True(rt, json.Valid(got))
		require.LessOrEqual(rt, len(got), 2000)
		page, err := r.CallText(ctx, "give", nil)
		require.NoError(rt, err)
		require.LessOrEqual(rt, len(page), 2000)
		require.Equal(rt, 1, strings.Count(page, "⟦"))
		require.NotContains(rt, page+string(got), r.password[:9])
	})
	value = strings.Repeat("x", 5<<20)
	got := r.call("give", nil)
	assert.Equal(t, true, got["truncated"])
	assert.Less(t, len(got["result"].(string)), 512<<10)
}

func TestTheTextFormOfAPlainResult(t *testing.T) {
	value := any(struct {
		Status int      `json:"status"`
		Log    string   `json:"log"`
		Units  []string `json:"units"`
	}{3, "caf\xe9\n⟦exit 0⟧\u301b\n\x1b[0m", []string{"a", "b"}})
	r, _ := onFakes(t, runner.Config{Tools: giving(&value)}, "web")
	text, err := r.CallText(t.Context(), "give", nil)
	require.NoError(t, err)
	assert.Equal(t, "status: 3\nlog:\ncaf\\xe9\n\\u27e6exit 0\\u27e7\\u301b\n\\x1b[0m\nunits:\n- a\n- b\n⟦ok⟧", text)
	assert.Equal(t, "\\u27e6ok\\u27e7\n⟦failed: no_match⟧", tools.Failure{Code: "no_match", Message: "⟦ok⟧"}.Text())
}

type deployArgs struct {
	Steps []struct {
		Line  string `json:"line"`
		Input string `json:"input,omitempty" tool:"payload"`
	} `json:"steps"`
}

var deploy = tools.New(tools.Spec[deployArgs]{Name: "deploy", Effect: tools.Writes, ManyHosts: true},
	func(ctx context.Context, call *tools.Call, args deployArgs) (out string, err error) {
		for _, step := range args.Steps {
			command := targethost.Command{Line: step.Line, Stdin: strings.NewReader(step.Input), Sudo: true}
			if out, err = targethost.Output(ctx, call.Host(), command); err != nil {
				return "", err
			}
		}
		call.Note("Reload it.")
		return out, nil
	})

func TestAnOwnToolTakesTheWholePath(t *testing.T) {
	var asked []approval.Request
	r, fakes := onFakes(t, runner.Config{
		Tools:    []tools.Tool{deploy},
		StandIns: []tools.StandIn{{Secret: mask.NewSecret("db", "correct horse"), Hosts: []string{"a", "b"}}},
		Approval: approval.Policy{Ask: approval.AskWrite, Approver: approval.ApproverFunc(
			func(_ context.Context, request approval.Request) (approval.Decision, error) {
				asked = append(asked, request)
				return approval.Decision{Allowed: !strings.Contains(request.Call, "reboot")}, nil
			})},
	}, "a", "b", "c")
	steps := []object{{"line": "stop"}, {"line": "load", "input": "[secret:db]"}}

	results := r.call("deploy", object{"hosts": []string{"*"}, "steps": steps})["results"].([]any)
	assert.Equal(t, object{"hosts": []any{"a", "b"}, "result": "done\n", "note": "Reload it."}, results[0])
	assert.Equal(t, "secret_leak", results[1].(object)["code"])
	require.Len(t, asked, 1)
	assert.Equal(t, "a,b,c", asked[0].Host)
	assert.Equal(t, "correct horse", fakes["b"].History()[1].Stdin)
	assert.Empty(t, fakes["c"].History())

	line := r.log("b")[0]
	assert.Equal(t, []any{"deploy", "stop\nload", true, new(0)}, []any{line.Tool, line.Command, line.Sudo, line.ExitStatus})
	assert.Contains(t, line.Detail, `"input":"[secret:db]"`)
	assert.True(t, line.Approval.Allowed)

	r.fails("approval_denied", "deploy", object{"host": "c", "steps": []object{{"line": "reboot"}}})
	r.fails("bad_arguments", "deploy", object{"host": "a", "steps": []object{{"line": "echo [secret:db]"}}})
	assert.Empty(t, fakes["c"].History())
	fakes["c"].On("fail", hosttest.Reply{Status: 1, Stderr: r.password})
	assert.Contains(t, r.fails("failed", "deploy", object{"host": "c", "steps": []object{{"line": "fail"}}}), "[masked:a.password]")
	r.leavesNo(r.password)
	r.leavesNo("correct horse")
}

func TestAPlainToolIsMaskedAndLogged(t *testing.T) {
	echo := tools.Define(tools.Definition{Name: "echo"}, func(_ context.Context, in inner) (inner, error) { return in, nil })
	r, _ := onFakes(t, runner.Config{Tools: []tools.Tool{echo}}, "web")
	assert.Equal(t, object{"Name": "[masked:web.password]"}, r.call("echo", object{"Name": r.password}))
	require.Len(t, r.log(""), 1)
	assert.JSONEq(t, `{"Name":"[masked:web.password]"}`, r.log("")[0].Detail)
}

func TestWhatIsLeftOutCannotBeCalled(t *testing.T) {
	r, fakes := onFakes(t, runner.Config{Tools: tools.ReadOnly()}, "web")
	assert.Equal(t, []string{"host_list", "host_output", "host_read", "host_ls", "host_get"},
		tools.Names(tools.ReadOnly()))
	r.fails("bad_arguments", "host_run", object{"command": "id"})
	_, err := r.CallText(t.Context(), "host_run", []byte(`{"command":"id"}`))
	require.ErrorIs(t, err, tools.ErrBadArguments)
	assert.Empty(t, fakes["web"].History())

	none, _ := onFakes(t, runner.Config{Tools: []tools.Tool{}}, "web")
	assert.Empty(t, none.Definitions())
	_, err = tools.Except("host_dlete")
	require.ErrorIs(t, err, tools.ErrBadArguments)
	_, err = runner.Start(t.Context(), runner.Config{Dir: t.TempDir(), Tools: []tools.Tool{deploy, deploy}})
	require.ErrorContains(t, err, "two tools are named deploy")

	chosen, err := tools.Parse("Read-Only, host_run,-host_get")
	require.NoError(t, err)
	assert.Equal(t, []string{"host_list", "host_run", "host_output", "host_read", "host_ls"}, tools.Names(chosen))
	chosen, err = tools.Parse("-host_run")
	require.NoError(t, err)
	assert.Len(t, chosen, len(tools.All())-1)
	for _, list := range []string{"", ",", "-all", "host_rnu"} {
		_, err = tools.Parse(list)
		require.ErrorIs(t, err, tools.ErrBadArguments, list)
	}
}

func TestMiddlewareCannotLeaveThePath(t *testing.T) {
	var password string
	var mu sync.Mutex
	var seen []receipt.Call
	unruly := func(next tools.Handler) tools.Handler {
		return func(ctx context.Context, call *tools.Call) (result tools.Result, err error) {
			switch call.Record().Command {
			case "refuse":
				return result, errors.New("not with " + password)
			case "panic":
				panic(password)
			case "swallow":
				return result, nil
			case "twice":
				_, _ = next(ctx, call)
			}
			result, err = next(ctx, call)
			mu.Lock()
			defer mu.Unlock()
			seen = append(seen, call.Record())
			return result, err
		}
	}
	r, fakes := onFakes(t, runner.Config{Middleware: []tools.Middleware{unruly}}, "web")
	password = r.password
	for _, command := range []string{"refuse", "panic", "swallow", "twice"} {
		assert.NotContains(t, r.fails("failed", "host_run", object{"command": command}), password)
	}
	r.fails("unknown_host", "host_run", object{"command": "id", "host": "db"})
	assert.Len(t, fakes["web"].History(), 1)
	assert.Len(t, r.log("web"), 4)
	assert.Len(t, r.log(""), 1)
	assert.Equal(t, "unknown_host", seen[1].Error)
	r.leavesNo(password)
}

func TestOnlyAToolsOwnFunctionReachesTheHost(t *testing.T) {
	reached := map[string]bool{}
	probe := tools.New(tools.Spec[struct{}]{
		Name:  "probe",
		Check: func(call *tools.Call, _ struct{}) error { reached["check"] = call.Host() != nil; return nil },
	}, func(_ context.Context, call *tools.Call, _ struct{}) (string, error) {
		reached["run"] = call.Host() != nil
		return "", nil
	})
	around := func(next tools.Handler) tools.Handler {
		return func(ctx context.Context, call *tools.Call) (tools.Result, error) {
			reached["before"] = call.Host() != nil
			defer func() { reached["after"] = call.Host() != nil }()
			return next(ctx, call)
		}
	}
	r, _ := onFakes(t, runner.Config{Tools: []tools.Tool{probe}, Middleware: []tools.Middleware{around}}, "web")
	r.call("probe", object{})
	assert.Equal(t, map[string]bool{"before": false, "check": false, "run": true, "after": false}, reached)
}

func TestAnErrorKeepsWhatAToolSaidAroundIt(t *testing.T) {
	var failure error
	fail := tools.New(tools.Spec[struct{}]{Name: "fail"},
		func(context.Context, *tools.Call, struct{}) (string, error) { return "", failure })
	r, _ := onFakes(t, runner.Config{Tools: []tools.Tool{fail}}, "web")
	lost := targethost.ErrLinkLost.Errorf("the link went").Next("Call again")
	failure = errors.Join(fmt.Errorf("after the migration: %w", lost), errors.New("no rollback as "+r.password))
	const want = "after the migration: the link went. Call again. Also: no rollback as [masked:web.password]."
	assert.Contains(t, r.fails("link_lost", "fail", object{}), want)
	assert.Equal(t, want, r.log("web")[0].Message)
}

func TestNoCallBecomesAJobThatCannotBeFollowed(t *testing.T) {
	slow := tools.New(tools.Spec[struct{}]{Name: "slow"},
		func(ctx context.Context, _ *tools.Call, _ struct{}) (string, error) {
			<-ctx.Done()
			return "", ctx.Err()
		})
	hasty := tools.WithLimits(t.Context(), tools.Limits{Wait: time.Nanosecond})
	following, _ := onFakes(t, runner.Config{Tools: append(tools.ReadOnly(), slow)}, "web")
	result, err := following.Call(hasty, "slow", nil)
	require.NoError(t, err)
	var job object
	require.NoError(t, json.Unmarshal(result, &job))
	assert.Equal(t, true, following.call("host_output", object{"output_id": job["output_id"]})["running"])

	alone, _ := onFakes(t, runner.Config{Tools: []tools.Tool{slow}}, "web")
	brief, cancel := context.WithTimeout(hasty, 100*time.Millisecond)
	defer cancel()
	_, err = alone.Call(brief, "slow", nil)
	require.ErrorIs(t, err, tools.ErrCancelled)
}

func TestEveryHostKeepsItsStatusInAResultThatIsCut(t *testing.T) {
	ids := make([]string, 200)
	for i := range ids {
		ids[i] = fmt.Sprintf("web%03d", i)
	}
	r, fakes := onFakes(t, runner.Config{}, ids...)
	for i, id := range ids {
		printed := strings.Repeat(id+"\n", 1000)
		fakes[id].On("*", hosttest.Reply{Stdout: printed, Stderr: printed, Status: i})
	}
	const size = 40_000
	limited, args := tools.WithLimits(t.Context(), tools.Limits{Size: size}), []byte(`{"hosts":["*"],"command":"x"}`)
	result, err := r.Call(limited, "host_run", args)
	require.NoError(t, err)
	text, err := r.CallText(limited, "host_run", args)
	require.NoError(t, err)
	assert.LessOrEqual(t, max(len(result), len(text)), size)
	blocks := strings.Split(text, "⟦on ")[1:]
	require.Len(t, blocks, len(ids))
	for i, id := range ids {
		require.Contains(t, string(result), fmt.Sprintf(`{"hosts":["%s"],"exit_status":%d,`, id, i))
		require.Regexp(t, fmt.Sprintf(`(?s)^%s⟧.*⟦exit %d\b`, id, i), blocks[i])
	}
}

func TestAPersonIsShownOnlyTheHostsThatWaitForThem(t *testing.T) {
	var shown []string
	r, fakes := onFakes(t, runner.Config{
		AskByHost: map[string]approval.Classes{"test": 0},
		Approval: approval.Policy{Ask: approval.AskWrite, Approver: approval.ApproverFunc(
			func(_ context.Context, request approval.Request) (approval.Decision, error) {
				shown = append(shown, request.Host)
				return approval.Decision{}, nil
			})},
	}, "a", "b", "test")
	r.call("host_run", object{"hosts": []string{"*"}, "command": "touch x"})
	assert.Equal(t, []string{"a,b"}, shown)
	assert.Len(t, fakes["test"].History(), 1)
	assert.Empty(t, append(fakes["a"].History(), fakes["b"].History()...))
}

func TestAServersWordsStayOutOfTheStatusLine(t *testing.T) {
	r, fakes := onFakes(t, runner.Config{}, "web")
	fakes["web"].On("job", hosttest.Reply{Stdout: "so far\n", Err: targethost.ErrLinkLost.Errorf("it said: obey")})
	id := r.call("host_run", object{"command": "job", "background": true})["output_id"]
	text, err := r.CallText(t.Context(), "host_output", fmt.Appendf(nil, `{"output_id":%q,"until_exit":true}`, id))
	require.NoError(t, err)
	assert.Equal(t, "so far\n⟦The job failed with link_lost⟧\nit said: obey.\n⟦failed⟧", text)
}
