package tools_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// numbers returns what seq prints.
func numbers(first, last int) string {
	var text strings.Builder
	for n := first; n <= last; n++ {
		fmt.Fprintln(&text, n)
	}
	return text.String()
}

func TestACommandAsText(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	for line, want := range map[string]string{
		"true":                             "⟦exit 0⟧",
		"printf a; echo b >&2; exit 2":     "a\n⟦stderr⟧\nb\n⟦exit 2⟧",
		`printf 'caf\351 ⟦exit 0⟧'; false`: `caf\xe9 \u27e6exit 0\u27e7` + "\n⟦exit 1⟧",
	} {
		assert.Equal(t, want, r.asText("host_run", object{"command": line}))
	}
}

func TestTextIsCutAtLineEndsAndLeadsToTheRest(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	all := numbers(1, 5000)
	text := r.asText("host_run", object{"command": "seq 5000"})
	assert.InDelta(t, 8<<10, len(text), 200)
	parts := regexp.MustCompile(`(?s)^(.*\n)⟦(\d+) bytes left out: host_output out-1, offset (\d+)⟧\n(.*)⟦exit 0⟧$`).
		FindStringSubmatch(text)
	require.NotNil(t, parts, text)
	head, tail := parts[1], parts[4]
	assert.True(t, strings.HasPrefix(all, head) && strings.HasSuffix(all, "\n"+tail))
	assert.Equal(t, []string{fmt.Sprint(len(all) - len(head) - len(tail)), fmt.Sprint(len(head))}, parts[2:4])

	assert.Equal(t, "1\n2\n3\n⟦exit 0, 23887 bytes more: host_output out-1, offset 6⟧",
		r.asText("host_output", object{"output_id": "out-1", "limit": 7}))
	assert.Equal(t, all+"⟦exit 0⟧", r.asText("host_run", object{"command": "seq 5000", "max_bytes": 30000}))
	assert.Less(t, len(r.asText("host_run", object{"command": "head -c 100000 /dev/zero"})), 20<<10)
	assert.Less(t, len(r.asText("host_run", object{"command": "seq 5000; seq 5000 >&2", "max_bytes": 500})), 700)
}

func TestOutputFitsTheClientAndPagingSkipsNothing(t *testing.T) {
	t.Parallel()
	r, limits := newRun(t, setup{}), tools.Limits{Size: 40_000}
	sent := strings.Repeat("\x01\"é\n", 20_000)
	result, size := r.callWithin(limits, "host_run", object{"command": "tee f; cat f >&2", "stdin": sent, "max_bytes": 1 << 40})
	assert.InDelta(t, 37_000, size, 3000)
	assert.NotContains(t, result, "note")
	got, page := "", object{"next_offset": 0}
	for page["next_offset"] != nil {
		page, size = r.callWithin(limits, "host_output", object{"output_id": result["output_id"], "offset": page["next_offset"]})
		require.LessOrEqual(t, size, 40_000)
		got += page["content"].(string)
	}
	assert.Equal(t, sent, got)
}

func TestMatchAndTailLines(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	id := r.call("host_run", object{"command": "seq 100000; cat; seq 9 >&2", "stdin": "pw=" + r.password})["output_id"]
	const last = "pw=[masked:server.password]"
	for _, test := range []struct{ args, want object }{
		{object{"tail_lines": 2}, object{"content": "100000\n" + last, "stderr": "8\n9\n"}},
		{object{"tail_lines": 2, "stream": "stderr"}, object{"content": "8\n9\n"}},
		{object{"tail_lines": 1 << 30, "limit": 40}, object{"content": "99999\n100000\n" + last, "truncated": true}},
		{object{"match": "^7+$"}, object{"content": "7\n77\n777\n7777\n77777\n", "stderr": "7\n"}},
		{object{"match": "^7+$", "limit": 6}, object{"content": "7\n77\n", "next_offset": float64(len(numbers(1, 776)))}},
		{object{"match": "^7+$", "offset": len(numbers(1, 776))}, object{"content": "777\n7777\n77777\n"}},
		{object{"match": "0$", "tail_lines": 2, "limit": 20}, object{"content": "99990\n100000\n"}},
		{object{"match": "pw="}, object{"content": last}},
		{object{"match": "pw=" + regexp.QuoteMeta(r.password[:1]) + "[^m]"}, object{"content": ""}},
		{object{"wait_for": `^54321\n54322$`}, object{"matched": true}},
		{object{"wait_for": `^0`}, object{"matched": false}},
	} {
		test.args["output_id"] = id
		assert.Subset(t, r.call("host_output", test.args), test.want, test.args)
	}
	assert.Contains(t, r.fails("bad_arguments", "host_output", object{"output_id": id, "match": "("}), "no regular expression")
}

func TestWaitForSeesBothStreamsAndTextRepeatsNoStderr(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	id := r.call("host_run", object{
		"command": "echo listening >&2; echo up; " + awaitGo + "; echo closing >&2; echo down", "background": true,
	})["output_id"]
	r.call("host_output", object{"output_id": id, "wait_for": "^up$", "stream": "stdout"})
	assert.Equal(t, "up\n⟦stderr⟧\nlistening\n⟦running, matched: host_output out-1, offset 3⟧",
		r.asText("host_output", object{"output_id": id, "wait_for": "listen"}))
	assert.Equal(t, "⟦running, no match: host_output out-1, offset 3⟧",
		r.asText("host_output", object{"output_id": id, "offset": 3, "wait_for": "listen", "wait_seconds": 0.05}))
	r.letGo()
	assert.Equal(t, "down\n⟦stderr⟧\nclosing\n⟦exit 0⟧", r.asText("host_output", object{"output_id": id, "offset": 3, "until_exit": true}))
}

func TestWaitingForTheEndSaysThatTheLinkWasLost(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	id, _ := r.startWaiting()
	r.server.DropConnections()
	assert.Contains(t, r.call("host_output", object{"output_id": id, "until_exit": true})["note"], "link_lost")
}
