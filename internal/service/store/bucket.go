package store

import (
	"bytes"
	"encoding/json"
	"iter"
)

// A Bucket names a set of records of type T, each kept as JSON under a key that
// is not empty. It exists from its first Put.
type Bucket[T any] string

// Get returns the record under key, and whether there is one.
func (b Bucket[T]) Get(tx *Tx, key string) (record T, found bool, err error) {
	bucket := tx.bolt.Bucket([]byte(b))
	if bucket == nil {
		return record, false, nil
	}
	data := bucket.Get([]byte(key))
	if data == nil {
		return record, false, nil
	}
	err = failed(json.Unmarshal(data, &record))
	return record, err == nil, err
}

// Put keeps record under key, in place of any other.
func (b Bucket[T]) Put(tx *Tx, key string, record T) error {
	data, err := json.Marshal(record)
	if err != nil {
		return failed(err)
	}
	bucket, err := tx.bolt.CreateBucketIfNotExists([]byte(b))
	if err != nil {
		return failed(err)
	}
	return failed(bucket.Put([]byte(key), data))
}

// Delete removes the record under key, if there is one.
func (b Bucket[T]) Delete(tx *Tx, key string) error {
	bucket := tx.bolt.Bucket([]byte(b))
	if bucket == nil {
		return nil
	}
	return failed(bucket.Delete([]byte(key)))
}

// All yields the records whose keys start with prefix, in the keys' order. The
// bucket must not be changed meanwhile.
func (b Bucket[T]) All(tx *Tx, prefix string) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		bucket := tx.bolt.Bucket([]byte(b))
		if bucket == nil {
			return
		}
		cursor, start := bucket.Cursor(), []byte(prefix)
		for key, data := cursor.Seek(start); key != nil && bytes.HasPrefix(key, start); key, data = cursor.Next() {
			var record T
			if err := failed(json.Unmarshal(data, &record)); !yield(record, err) {
				return
			}
		}
	}
}

// List collects [Bucket.All]. The slice is never nil.
func (b Bucket[T]) List(tx *Tx, prefix string) ([]T, error) {
	records := []T{}
	for record, err := range b.All(tx, prefix) {
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, nil
}
