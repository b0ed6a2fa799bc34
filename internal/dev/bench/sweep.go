//go:build linux

package main

import "fmt"

// A setting is how the tools are called in one row.
type setting struct {
	door    door
	route   route
	sudo    bool
	content content
}

func (t setting) String() string {
	name := fmt.Sprintf("%s, %s, %s", t.door, t.route, t.content)
	if t.sudo {
		name += ", sudo"
	}
	return name
}

// A use is one thing that an agent does with the tools.
type use struct {
	name  string
	work  func(caller, int) task
	sizes sizes
	needs needs
}

// needs rule settings out for a use.
type needs struct {
	oneRun bool // it takes several calls, and the CLI starts a run for each
	noSudo bool // its tools have no such argument
}

// sizes are those at which work is timed. The zero value is for work that has none.
type sizes struct {
	values []int
	label  func(int) string
}

// sweep looks for cost that grows faster than the work. The settings are a
// cover: each use meets every value of each part, but not every mixture.
func sweep(sc scale) []table {
	near, far := route{}, route{far: true}
	nearBare, farBare := route{noSFTP: true}, route{far: true, noSFTP: true}
	file, tree := (*scene).file, (*scene).tree
	small, entries := sizes{[]int{kib, mib}, byteCount}, sizes{[]int{10, 200}, counting("files")}
	medium, large := sizes{[]int{sc.of(mib), sc.of(8 * mib)}, byteCount}, sizes{[]int{sc.of(128 * mib), sc.of(gib)}, byteCount}
	long, crowd := sizes{[]int{sc.of(64 * mib), sc.of(512 * mib)}, byteCount}, sizes{[]int{sc.of(1000), sc.of(8000)}, counting("files")}
	screens := sizes{[]int{500, 5000}, counting("lines")}

	everyTool := cross(3, []use{
		{"`host_list`", caller.listHosts, sizes{}, needs{noSudo: true}},
		{"`host_run` printing", caller.print, small, needs{oneRun: true}},
		{"`host_run` with `stdin`", caller.feed, small, needs{}},
		{"`host_output` following a job", caller.follow, small, needs{oneRun: true}},
		{"`host_stop`", caller.stop, sizes{}, needs{oneRun: true}},
		{"`host_read` of the last KiB", caller.readEnd, small, needs{}},
		{"`host_write`", caller.write, small, needs{}},
		{"`host_edit`", caller.edit, small, needs{}},
		{"`host_put`", copyOf(put, file), small, needs{}},
		{"`host_get`", copyOf(get, file), small, needs{}},
		{"`host_ls`", caller.list, entries, needs{}},
		{"`host_move`", caller.move, small, needs{}},
		{"`host_delete`", caller.delete, entries, needs{}},
		{"`host_shell_open` and `close`", caller.openAndClose, sizes{}, needs{true, true}},
		{"`host_shell_send`", caller.ask, screens, needs{true, true}},
		{"`host_shell_send` and `read`", caller.askThenRead, screens, needs{true, true}},
	},
		setting{goAPI, nearBare, false, random},
		setting{mcpStdio, far, false, text},
		setting{mcpHTTP, near, false, text},
		setting{mcpHTTP, farBare, true, random},
		setting{cli, near, true, text},
	)

	for i := range everyTool {
		everyTool[i].goal = goal{} // at these sizes the fixed cost would hide any growth
	}

	bulk := cross(1, []use{
		{"`host_read` of all pages", caller.readWhole, medium, needs{}},
		{"`host_write`", caller.write, medium, needs{}},
		{"`host_edit`", caller.edit, medium, needs{}},
		{"`host_ls` of all pages", caller.list, crowd, needs{}},
		{"`host_put` of a folder", copyOf(put, tree), crowd, needs{}},
		{"`host_put` of a folder onto itself", caller.putTwice, crowd, needs{}},
		{"`host_get` of a folder", copyOf(get, tree), crowd, needs{}},
	}, setting{mcpStdio, near, false, text})

	copies := []use{{"`host_put`", copyOf(put, file), large, needs{}}, {"`host_get`", copyOf(get, file), large, needs{}}}
	bulk = append(bulk, cross(1, copies,
		setting{mcpStdio, far, false, random},
		setting{mcpHTTP, near, true, text},
		setting{goAPI, nearBare, false, random},
	)...)
	bulk = append(bulk, cross(1, []use{{"`host_run` printing", caller.print, long, needs{}}},
		setting{mcpStdio, near, false, random},
		setting{goAPI, near, true, text},
	)...)
	bulk = append(bulk,
		growing("`hostlink put`, near, text", 1, large, copiedByHand(put)),
		growing("`hostlink get`, near, text", 1, large, copiedByHand(get)),
		growing("`hostlink exec` printing, near, text", 1, large, printedByHand),
	)

	calls := sizes{[]int{1, 8, 64}, counting("at once")}
	atOnce := cross(3, []use{
		{"`host_run`", concurrently(caller.echo), calls, needs{}},
		{"`host_read` of 1 KiB", concurrently(caller.readWhole), calls, needs{}},
		{"`host_write` of 1 KiB", concurrently(caller.write), calls, needs{}},
		{"`host_get` of 1 KiB", concurrently(copyOf(get, file)), calls, needs{}},
	},
		setting{mcpStdio, far, false, text},
		setting{mcpHTTP, nearBare, false, random},
		setting{goAPI, near, true, text},
	)

	lines := sizes{[]int{sc.of(100_000), sc.of(1_000_000)}, counting("lines")}
	alone := []row{
		growing("`known_hosts`, hashed", 5, sizes{[]int{sc.of(10_000), sc.of(100_000)}, lines.label}, hashedHosts),
		growing("call log, written", 1, lines, writingLog),
		growing("call log, verified and shown", 1, lines, auditingLog),
	}
	for _, count := range []int{1, 5, 50} {
		for _, c := range []content{text, random, nearMisses} {
			stream := sizes{[]int{sc.of(2 * mib), sc.of(16 * mib)}, byteCount}
			alone = append(alone, growing(fmt.Sprintf("`mask`, secrets: %d, on %s", count, c), 9, stream, maskingOf(count, c)))
		}
	}

	return []table{
		{"Every tool", bySize(), everyTool},
		{"Large sizes", bySize(), bulk},
		{"Calls at once", bySize(), atOnce},
		{"Without a server", bySize(), alone},
	}
}
