// Package store is the embedded store: typed records and ordered logs in one
// file, changed in transactions, and a key beside it that seals secrets.
//
//	const hosts store.Bucket[Host] = "hosts"
//
//	err := db.Update(func(tx *store.Tx) error { return hosts.Put(tx, host.Name, host) })
package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"filippo.io/age"
	"github.com/gofrs/flock"
	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// Failures of the store.
const (
	ErrBusy   fault.Code = "store_busy"   // another process has the file open
	ErrFailed fault.Code = "store_failed" // the file or its key cannot be used
)

const (
	formatVersion = 1
	lockWait      = 2 * time.Second
	emptySize     = 4 * 4096 // the four pages that bbolt writes first

	headers   Bucket[header] = "store"
	headerKey string         = "header"
)

type header struct {
	Version   int    `json:"version"`
	Recipient string `json:"recipient"` // the public half of the sealing key
}

// A DB is an open store. It is safe for concurrent use.
type DB struct {
	bolt *bolt.DB
	key  *age.X25519Identity
}

// A Tx is one transaction, over any number of buckets and logs. It ends with
// the function that was given it.
type Tx struct{ bolt *bolt.Tx }

// Open opens the store at path, and makes it, its folder and its key, path+".key",
// if need be. It waits for another process to let go of the file for two
// seconds, or until ctx's deadline if that is sooner.
func Open(ctx context.Context, path string) (*DB, error) {
	wait := lockWait
	if deadline, ok := ctx.Deadline(); ok {
		wait = max(min(wait, time.Until(deadline)), 1) // to bbolt, zero is for ever
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, ErrFailed.Errorf("cannot make the store's folder: %w", err).
			Next("Choose a folder that this user can write")
	}
	if err := checkStump(path); err != nil {
		return nil, err
	}
	file, err := bolt.Open(path, 0o600, &bolt.Options{Timeout: wait})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, ErrBusy.Errorf("another process is using %s", path).Next("Stop it, or choose another folder")
	}
	if err != nil {
		return nil, ErrFailed.Errorf("cannot open %s: %w", path, err).
			Next("Check its permissions, or restore it from a backup")
	}
	db := &DB{bolt: file}
	if err := db.Update(func(tx *Tx) error { return db.begin(tx, path) }); err != nil {
		_ = file.Close() // the first failure is the one to report
		return nil, err
	}
	return db, nil
}

// checkStump deals with a file too short for bbolt, which would refuse it for ever
// or crash on it. With no key yet, a first start ran out of disk, and it is emptied.
func checkStump(path string) error {
	isStump := func() bool {
		info, err := os.Stat(path)
		return err == nil && info.Mode().IsRegular() && info.Size() < emptySize
	}
	if !isStump() {
		return nil
	}
	lock := flock.New(path) // the one that bbolt takes, in a process that is writing it now
	defer lock.Close()
	if locked, _ := lock.TryLock(); !locked || !isStump() { // opening it will say what is wrong
		return nil
	}
	if _, err := os.Stat(path + ".key"); !errors.Is(err, fs.ErrNotExist) {
		return ErrFailed.Errorf("%s has been cut short", path).
			Next("Restore it from a backup, or remove it to start anew")
	}
	return failed(os.Truncate(path, 0))
}

// begin checks the header of an old store or writes that of a new one.
func (db *DB) begin(tx *Tx, path string) error {
	head, _, err := headers.Get(tx, headerKey)
	if err != nil {
		return err
	}
	if err := fault.CheckVersion(path, head.Version, formatVersion); err != nil {
		return err
	}
	if db.key, err = loadKey(path+".key", head.Recipient); err != nil {
		return err
	}
	return headers.Put(tx, headerKey, header{Version: formatVersion, Recipient: db.key.Recipient().String()})
}

// Require marks a new or older store as holding that version of its owner's records,
// and refuses one that holds a later version. The mark is in the bucket named owner.
func (db *DB) Require(owner string, version int) error {
	return db.Update(func(tx *Tx) error {
		versions := Bucket[int](owner)
		held, _, err := versions.Get(tx, "version")
		switch {
		case err != nil:
			return err
		case held < version:
			return versions.Put(tx, "version", version)
		}
		return fault.CheckVersion("the "+owner+"'s store", held, version)
	})
}

// View calls read with one unchanging view of the store.
func (db *DB) View(read func(*Tx) error) error { return transact(db.bolt.View, read) }

// Update calls change, one call at a time. When it returns nil, all that change
// did is on the disk; otherwise none of it is. An error of change is returned as it is.
func (db *DB) Update(change func(*Tx) error) error { return transact(db.bolt.Update, change) }

func transact(run func(func(*bolt.Tx) error) error, body func(*Tx) error) error {
	var own error
	err := run(func(tx *bolt.Tx) error {
		own = body(&Tx{bolt: tx})
		return own
	})
	if own != nil {
		return own
	}
	return failed(err)
}

// Close waits for the transactions under way and lets go of the file.
func (db *DB) Close() error { return failed(db.bolt.Close()) }

func failed(err error) error {
	if err == nil {
		return nil
	}
	return ErrFailed.Errorf("the store failed: %w", err).Next("Check the disk that holds it")
}
