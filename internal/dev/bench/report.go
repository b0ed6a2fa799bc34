//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A table is rows that are printed alike.
type table struct {
	title  string
	layout layout
	rows   []row
}

// A layout turns a row's figures into the cells between its name and its target.
type layout struct {
	columns []string
	lines   func(u unit, figures []figure, result string) [][]string
}

// besidePeers gives each peer a line. The target is set against the first.
func besidePeers() layout {
	return layout{[]string{"hostlink", "peer", "ratio"}, func(u unit, f []figure, _ string) (lines [][]string) {
		ours := u.spread(f[0])
		for _, peer := range f[1:] {
			lines = append(lines, []string{ours, listed(u, []figure{peer}), ratio(f[0], peer)})
			ours = ""
		}
		return lines
	}}
}

func asCosts(resultHeading string) layout {
	return layout{[]string{"hostlink", "beside", resultHeading}, func(u unit, f []figure, result string) [][]string {
		return [][]string{{u.spread(f[0]), listed(u, f[1:]), result}}
	}}
}

func bySize() layout {
	return layout{[]string{"time", "growth"}, func(u unit, f []figure, result string) [][]string {
		return [][]string{{listed(u, f), result}}
	}}
}

func listed(u unit, figures []figure) string {
	var parts []string
	for _, f := range figures {
		parts = append(parts, strings.TrimPrefix(f.name+": "+u.spread(f), ": "))
	}
	return strings.Join(parts, "; ")
}

// choose keeps the rows whose name, without its backticks, matches.
func choose(tables []table, selected *regexp.Regexp) (chosen []table) {
	for _, t := range tables {
		t.rows = slices.DeleteFunc(t.rows, func(r row) bool { return !selected.MatchString(strings.ReplaceAll(r.name, "`", "")) })
		if len(t.rows) > 0 {
			chosen = append(chosen, t)
		}
	}
	expect(len(chosen) > 0, "no row matches %q. Those of the sweep need -sweep", selected)
	return chosen
}

// report measures and prints row by row. A row that fails shows why and no
// figure, and the rest still run.
func report(ctx context.Context, w io.Writer, l lab, tables []table, sc scale) error {
	start := time.Now()
	var failed int
	for _, t := range tables {
		columns := slices.Concat([]string{"work"}, t.layout.columns, []string{"target"})
		fmt.Fprintf(w, "\n### %s\n\n", t.title)
		printLine(w, len(columns), columns...)
		printLine(w, len(columns), slices.Repeat([]string{"---"}, len(columns))...)
		for _, r := range t.rows {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			var figures []figure
			if err := l.stage(ctx, func(s *scene) { figures = measure(r.sides(s), sc.rounds(r)) }); err != nil {
				failed++
				printLine(w, len(columns), r.name, "**failed:** "+err.Error())
				continue
			}
			for _, cells := range r.lines(t.layout, figures) {
				printLine(w, len(columns), cells...)
			}
		}
	}
	fmt.Fprintf(w, "\nMeasured in %s.\n", time.Since(start).Round(time.Second))
	if failed > 0 {
		return fmt.Errorf("%d of the rows failed. The tables say why", failed)
	}
	return nil
}

func (r row) lines(l layout, figures []figure) [][]string {
	result, target := "", r.goal.text
	if r.goal.judge != nil {
		var met bool
		if result, met = r.goal.judge(figures); !met {
			target += ", **missed**"
		}
	}
	lines := l.lines(r.unit, figures, result)
	for i := range lines {
		lines[i] = slices.Insert(lines[i], 0, "")
	}
	lines[0][0] = r.name
	lines[0] = append(lines[0], target)
	return lines
}

// printLine fills the line up with empty cells.
func printLine(w io.Writer, width int, cells ...string) {
	line := make([]string, width)
	for i, cell := range cells {
		line[i] = strings.ReplaceAll(strings.Join(strings.Fields(cell), " "), "|", `\|`)
	}
	fmt.Fprintf(w, "| %s |\n", strings.Join(line, " | "))
}
