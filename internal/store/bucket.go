package store

import (
	"bytes"
	"encoding/json"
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

// List returns the records whose keys start with prefix, in the keys' order.
// The slice is never nil.
func (b Bucket[T]) List(tx *Tx, prefix string) ([]T, error) {
	records := []T{}
	bucket := tx.bolt.Bucket([]byte(b))
	if bucket == nil {
		return records, nil
	}
	cursor, start := bucket.Cursor(), []byte(prefix)
	for key, data := cursor.Seek(start); key != nil && bytes.HasPrefix(key, start); key, data = cursor.Next() {
		var record T
		if err := json.Unmarshal(data, &record); err != nil {
			return nil, failed(err)
		}
		records = append(records, record)
	}
	return records, nil
}
