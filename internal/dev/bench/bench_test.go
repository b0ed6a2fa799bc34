//go:build linux

package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func constant(name string, samples ...float64) side {
	return side{name, func() (sample float64) {
		sample, samples = samples[0], samples[1:]
		return sample
	}}
}

func fixed(all ...side) sides { return func(*scene) []side { return all } }

func bareLab(t *testing.T) lab {
	t.Helper()
	return lab{dir: t.TempDir(), uid: os.Getuid(), source: "package main\n\nfunc main() {}\n"}
}

func TestSidesTakeTurns(t *testing.T) {
	var order string
	turn := func(name string) side { return side{name, func() float64 { order += name; return 1 }} }
	measure([]side{turn("a"), turn("b"), turn("c")}, 3)
	measure([]side{turn("x"), turn("y")}, 2)
	assert.Equal(t, "abc"+"bca"+"cab"+"xy"+"xy", order)
}

func TestQuartiles(t *testing.T) {
	assert.Equal(t, []figure{{"", 7, 7, 7}}, measure([]side{constant("", 7)}, 1))
	assert.Equal(t, []figure{{"", 1, 2, 9}}, measure([]side{constant("", 9, 1, 2)}, 3))
	assert.Equal(t, []figure{{"", 2, 4.5, 7}}, measure([]side{constant("", 80, 7, 6, 5, 4, 3, 2, 1)}, 8))
}

func TestTableShowsMissesAndNoTimeForWrongBytes(t *testing.T) {
	var out strings.Builder
	err := report(t.Context(), &out, bareLab(t), []table{{"Title", besidePeers(), []row{
		{"wrong", 1, unit{}, fixed(timed("", answering("a|b", func() string { return "c" }))), fasterBy(1)},
		{"met", 3, rate(1e6), fixed(constant("", 0.5, 0.25, 1), constant("one", 1, 1, 1), constant("two", 0.1, 0.1, 0.1)), fasterBy(2)},
		{"missed", 1, unit{}, fixed(constant("", 1), constant("one", 1.999)), fasterBy(2)},
	}}}, scale{})
	require.ErrorContains(t, err, "1 of the rows failed")
	assert.Contains(t, out.String(), `
| work | hostlink | peer | ratio | target |
| --- | --- | --- | --- | --- |
| wrong | **failed:** wrong bytes: got 1 that start "c", and wanted 3 that start "a\|b" |  |  |  |
| met | 2 MB/s (1–4) | one: 1 MB/s | 2.00x | 2x |
|  |  | two: 10 MB/s | 0.20x |  |
| missed | 1000 ms | one: 1999 ms | 1.99x | 2x, **missed** |
`)
}

func TestGoals(t *testing.T) {
	for name, c := range map[string]struct {
		goal        goal
		met, missed [2]float64
	}{
		"round trips": {roundTrips(2), [2]float64{0.135, 0.030}, [2]float64{0.160, 0.005}},
		"added":       {addsUnder(0.001), [2]float64{0.0039, 0.003}, [2]float64{0.0041, 0.003}},
		"at most":     {atMost(25e6, megabytes()), [2]float64{25e6}, [2]float64{26e6}},
		"linear":      {linear([]int{10, 100}), [2]float64{1, 11}, [2]float64{1, 100}},
	} {
		for medians, want := range map[[2]float64]bool{c.met: true, c.missed: false} {
			_, met := c.goal.judge([]figure{{median: medians[0]}, {median: medians[1]}})
			assert.Equal(t, want, met, "%s %v", name, medians)
		}
	}
}

func TestOnlyAnExactCopyCounts(t *testing.T) {
	copyWith := func(change func(string) string) error {
		return bareLab(t).stage(t.Context(), func(s *scene) {
			from := s.file(s.local, text, kib)
			measure([]side{timed("", s.copying(from, s.remote, func(to string) {
				expectGone(to)
				check(os.WriteFile(to, []byte(change(read(from))), 0o600))
			}))}, 2)
		})
	}
	require.NoError(t, copyWith(strings.Clone))
	require.ErrorContains(t, copyWith(strings.ToUpper), "differ")
}

func TestRowsAreChosenByName(t *testing.T) {
	chosen := choose(targets(scale{}), regexp.MustCompile("^host_run, warm"))
	require.Len(t, chosen, 1)
	assert.Len(t, chosen[0].rows, 2)
	assert.ErrorContains(t, attempt(func() { choose(sweep(scale{}), regexp.MustCompile("teleport")) }), "no row matches")
}
