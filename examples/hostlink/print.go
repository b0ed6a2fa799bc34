package main

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/hostlink-sdk/hostlink/intake/tty"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

// warn tells the person something, apart from the command's output.
func warn(message string) { fmt.Fprintln(os.Stderr, "hostlink:", tty.Printable(message)) }

// say prints one line of output.
func say(format string, args ...any) error {
	_, err := fmt.Println(tty.Printable(fmt.Sprintf(format, args...)))
	return err
}

// sayEach prints a line for each text.
func sayEach(lines ...string) error {
	for _, line := range lines {
		if err := say("%s", line); err != nil {
			return err
		}
	}
	return nil
}

// sayLines prints a text that has lines of its own.
func sayLines(text string) error {
	if text == "" {
		return nil
	}
	return sayEach(strings.Split(strings.TrimSuffix(text, "\n"), "\n")...)
}

// A field is a name and its value.
type field [2]string

func printFields(fields ...field) error {
	lines := make([]string, len(fields))
	for i, f := range fields {
		lines[i] = fmt.Sprintf("%-13s%s", f[0]+":", f[1])
	}
	return sayEach(lines...)
}

func printJSON[T any](value T) error {
	text, err := tty.PrintableJSON(api.Reveal(value)) // a token that is given once is for the person to see
	if err == nil {
		_, err = fmt.Print(text)
	}
	return err
}

// orJSON returns plain, or what --json puts in its place.
func orJSON[T any](asJSON bool, plain func(T) error) func(T) error {
	if asJSON {
		return printJSON
	}
	return plain
}

// printList prints items as a JSON array, or as a table with a row for each.
func printList[T any](asJSON bool, items []T, header []string, row func(T) []string) error {
	if asJSON {
		return printJSON(append([]T{}, items...)) // [], not null
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	lines := []string{strings.Join(header, "\t")}
	for _, item := range items {
		cells := row(item)
		for i, cell := range cells {
			cells[i] = tty.Printable(cell)
		}
		lines = append(lines, strings.Join(cells, "\t"))
	}
	if _, err := fmt.Fprintln(table, strings.Join(lines, "\n")); err != nil {
		return err
	}
	return table.Flush()
}

// counted returns "1 file" or "2 files".
func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

func localTime(t time.Time) string { return t.Local().Format(time.DateTime) }

// commaList returns a table's cell for some names.
func commaList[Name ~string](names []Name) string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = string(name)
	}
	return cmp.Or(strings.Join(texts, ","), "-")
}
