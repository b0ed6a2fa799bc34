package store

import (
	"encoding/binary"
	"encoding/json"
)

// A Log names a family of streams, one for each run or project, say. A stream
// holds records of type T in the order of their arrival, and only grows.
type Log[T any] string

// An Entry is a record with its place in its stream, which counts from 1.
type Entry[T any] struct {
	Sequence uint64
	Record   T
}

// Append adds record at the end of stream.
func (l Log[T]) Append(tx *Tx, stream string, record T) error {
	data, err := json.Marshal(record)
	if err != nil {
		return failed(err)
	}
	bucket, err := tx.bolt.CreateBucketIfNotExists(l.name(stream))
	if err != nil {
		return failed(err)
	}
	sequence, err := bucket.NextSequence()
	if err != nil {
		return failed(err)
	}
	bucket.FillPercent = 1 // nothing is ever inserted into an old page
	return failed(bucket.Put(binary.BigEndian.AppendUint64(nil, sequence), data))
}

// Len returns how many entries stream has.
func (l Log[T]) Len(tx *Tx, stream string) uint64 {
	if bucket := tx.bolt.Bucket(l.name(stream)); bucket != nil {
		return bucket.Sequence()
	}
	return 0
}

// After returns the first limit entries of stream that come after sequence.
func (l Log[T]) After(tx *Tx, stream string, sequence uint64, limit int) ([]Entry[T], error) {
	entries := []Entry[T]{}
	bucket := tx.bolt.Bucket(l.name(stream))
	if bucket == nil || sequence >= bucket.Sequence() {
		return entries, nil
	}
	cursor := bucket.Cursor()
	for key, data := cursor.Seek(binary.BigEndian.AppendUint64(nil, sequence+1)); key != nil &&
		len(entries) < limit; key, data = cursor.Next() {
		entry := Entry[T]{Sequence: binary.BigEndian.Uint64(key)}
		if err := json.Unmarshal(data, &entry.Record); err != nil {
			return nil, failed(err)
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func (l Log[T]) name(stream string) []byte { return []byte(string(l) + "/" + stream) }
