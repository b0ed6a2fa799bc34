package gateway

import "github.com/hostlink-sdk/hostlink/internal/service/store"

// storeVersion covers every record of the gateway's store. Version 2 adds a host's
// shell, which an older release would pass over; records of version 1 need no change.
const storeVersion = 2

func (g *Gateway) checkVersion() error { return g.db.Require("gateway", storeVersion) }

// list returns the records of a bucket whose keys start with prefix.
func list[T any](db *store.DB, bucket store.Bucket[T], prefix string) (records []T, err error) {
	err = db.View(func(tx *store.Tx) error {
		records, err = bucket.List(tx, prefix)
		return err
	})
	return records, err
}

func put[T any](db *store.DB, bucket store.Bucket[T], key string, record T) error {
	return db.Update(func(tx *store.Tx) error { return bucket.Put(tx, key, record) })
}

func remove[T any](db *store.DB, bucket store.Bucket[T], key string) error {
	return db.Update(func(tx *store.Tx) error { return bucket.Delete(tx, key) })
}
