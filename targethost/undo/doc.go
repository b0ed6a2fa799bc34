// Package undo takes back what a finished run's file tools changed, from the diffs in its receipt.
//
// [Open] verifies that receipt. A new run with [Undo.Tools] then does the work, and so leaves a
// receipt of its own: [Undo.Plan] reads the files and changes nothing, and [Plan.Apply] restores
// them, newest change first.
//
// A file comes back byte for byte or is left alone, and a placeholder is never written. What
// commands and shells did is not undone.
package undo
