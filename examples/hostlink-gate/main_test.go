package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestExitStatus(t *testing.T) {
	for _, wrong := range [][]string{nil, {"sh"}, {"serve", "id"}} {
		assert.Equal(t, 2, run(wrong), wrong)
	}
	missing := filepath.Join(t.TempDir(), "missing")
	assert.Equal(t, 1, run([]string{"setup", "--authority", missing, "--key", missing}))
	assert.NoFileExists(t, missing)
}
