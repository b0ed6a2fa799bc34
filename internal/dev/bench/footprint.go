//go:build linux

package main

import (
	"encoding/json"
	"runtime/debug"
	"strings"

	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// idleMemory looks at a new process that has served one call. What is not its own is
// the program's code, which all such processes share.
func idleMemory(s *scene) []side {
	return []side{
		{"", func() float64 { return s.caller(route{}).memory("VmRSS") }},
		{"its own", func() float64 { return s.caller(route{}).memory("RssAnon") }},
	}
}

func peakMemory(r route, work func(caller, int) task, size int) sides {
	return func(s *scene) []side {
		return []side{{"", func() float64 {
			c := s.caller(r)
			timed("", work(c, size)).sample()
			return c.memory("VmHWM")
		}}}
	}
}

// linkMemory opens the links in this process, and runs a command on each.
func linkMemory(count int) sides {
	resident := func() float64 {
		debug.FreeOSMemory()
		return kernelFigure("/proc/self/status", "VmRSS")
	}
	return func(s *scene) []side {
		config := s.answers(route{})[0].Link
		return []side{{"", func() float64 {
			before := resident()
			together(count, 8, func(int) {
				link := must(targethost.Connect(s.ctx, config))
				s.cleanup(func() { check(link.Close()) })
				var printed strings.Builder
				must(link.Run(s.ctx, targethost.Command{Line: "echo up", Stdout: &printed}))
				expectSame(printed.String(), "up\n")
			})
			return (resident() - before) / float64(count)
		}}}
	}
}

func toolList(s *scene) []side {
	session, _ := s.overStdio(route{}, s.fresh(s.local))
	return []side{{"", func() float64 {
		list := must(session.ListTools(s.ctx, nil))
		expect(list.NextCursor == "" && len(list.Tools) == len(tools.All()), "the list is not that of all tools")
		return float64(len(must(json.Marshal(list))))
	}}}
}
