// Package names holds the one rule for what an operator may call a thing, and
// treats lists of such names as sets.
package names

import (
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

const maxLength = 48

// Check keeps a name fit for a path, a store's key and a terminal, and, as it has
// no dots, from being an address. It does not repeat one that it refuses, which
// may be a secret in the wrong place.
func Check(what, name string) error {
	const first = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	if name == "" || len(name) > maxLength ||
		!strings.Contains(first, name[:1]) || strings.Trim(name, first+"-_") != "" {
		return fault.BadArguments.Errorf("the %s has no usable name", what).
			Next(`Use up to %d letters, digits, "-" and "_", starting with a letter or a digit`, maxLength)
	}
	return nil
}

// Set returns a new sorted list, never nil, with each name once.
func Set(lists ...[]string) []string {
	set := append([]string{}, slices.Concat(lists...)...)
	slices.Sort(set)
	return slices.Compact(set)
}

// Without returns a new list, never nil, of the names that are not among others.
func Without(list []string, others ...string) []string {
	return slices.DeleteFunc(append([]string{}, list...), func(name string) bool {
		return slices.Contains(others, name)
	})
}
