package store

import (
	"encoding/json"
	"fmt"
)

// format is the version of the stored data. A release that stores what an
// earlier one would misread raises it, and goes on reading the earlier ones.
const format = 1

type envelope[T any] struct {
	Format int `json:"format"`
	Data   T   `json:"data"`
}

// Encode returns the stored form of a value.
func Encode[T any](data T) ([]byte, error) {
	return json.Marshal(envelope[T]{Format: format, Data: data})
}

// Decode reads an entry that Encode made into the value that into points to.
func Decode[T any](entry Entry, into T) error {
	var stored envelope[json.RawMessage]
	if err := json.Unmarshal(entry.Value, &stored); err != nil {
		return fmt.Errorf("stored key %s is damaged: %w; restore it from a backup", entry.Key, err)
	}
	if stored.Format != format {
		return fmt.Errorf("stored key %s has format version %d, and this release reads version %d: run the release that wrote it, or a later one",
			entry.Key, stored.Format, format)
	}
	if err := json.Unmarshal(stored.Data, into); err != nil {
		return fmt.Errorf("stored key %s is damaged: %w; restore it from a backup", entry.Key, err)
	}
	return nil
}
