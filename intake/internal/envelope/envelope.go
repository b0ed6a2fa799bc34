// Package envelope puts a version around what an intake writes down: schedules,
// recent servers, the keychain's entries and their index, and handoffs.
package envelope

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/localfile"
	"github.com/hostlink-sdk/hostlink/internal/strictjson"
)

// ErrStorage means that one of hostlink's own files cannot be read or written.
const ErrStorage fault.Code = "storage_failed"

// A Version says which releases can read a value. Each is written in the oldest
// that holds it whole, so that a file that uses nothing new stays open to them.
type Version int

// The versions.
const (
	V1 Version = 1
	V2 Version = 2 // adds a run's options, a host's shell, a schedule's own entry, and a sudo password alone
	V3 Version = 3 // adds a schedule's leave to use tunnels

	newest = V3
)

// IsSet reports whether value has anything but zero values, and so needs a version that knows it.
func IsSet[T any](value T) bool { return !reflect.ValueOf(value).IsZero() }

// maxSize leaves room for a handoff with every key at its largest.
const maxSize = 64 << 20

type envelope[T any] struct {
	Version Version `json:"version"`
	Data    T       `json:"data"`
}

// Encode returns value in an envelope.
func Encode[T any](version Version, value T) ([]byte, error) {
	return json.Marshal(envelope[T]{version, value})
}

// Decode refuses a field that it does not know, which may be a limit that was
// misspelt. It gives no detail of an error, as that could quote a secret.
func Decode[T any](what string, data []byte) (T, error) {
	var stored envelope[*T]
	err := strictjson.Unmarshal(data, &stored) // an unknown or mistyped field leaves the version readable
	if err := fault.CheckVersion(what, int(stored.Version), int(newest)); err != nil {
		return *new(T), err
	}
	if err != nil || stored.Version < 1 || stored.Data == nil {
		return *new(T), ErrStorage.Errorf("%s is damaged", what).Next("Remove it, and make it again")
	}
	return *stored.Data, nil
}

// Load fails with [fs.ErrNotExist] among its causes if there is no such file.
func Load[T any](path string) (T, error) {
	data, err := localfile.ReadText(path, maxSize)
	if err != nil {
		return *new(T), Failed(err)
	}
	return Decode[T](path, data)
}

// LoadAll reads a folder that has one file for each value, so that processes
// need no lock to add or remove one.
func LoadAll[T any](dir string) ([]T, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, Failed(err)
	}
	values := []T{}
	for _, entry := range entries {
		if name := entry.Name(); !strings.HasSuffix(name, ".json") || strings.HasPrefix(name, ".") {
			continue
		}
		switch value, err := Load[T](filepath.Join(dir, entry.Name())); {
		case err == nil:
			values = append(values, value)
		case !errors.Is(err, fs.ErrNotExist): // else it was just removed
			return nil, err
		}
	}
	return values, nil
}

// Save replaces the file whole, and makes its folder if need be.
func Save[T any](path string, version Version, value T) error {
	return Failed(localfile.SaveJSON(path, envelope[T]{version, value}))
}

// Failed gives a file system's error the code [ErrStorage]. It returns nil for nil.
func Failed(err error) error {
	if err == nil {
		return nil
	}
	return ErrStorage.Errorf("%w", err).Next("Check the folder's owner, its permissions and the free space")
}
