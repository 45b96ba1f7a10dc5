package store

import (
	"encoding/json"
	"fmt"
)

// format is the version of the stored data. A release that stores what an
// earlier one would misread raises it, and goes on reading the earlier ones.
const format = 1

type envelope[T any] struct {
	Format int     `json:"format"`
	Data   T       `json:"data"`
	Claims *Claims `json:"claims,omitempty"`
}

// Claims says at which revisions an object first made each of its claims to
// names. It is stored with the object, so that the two change together. A
// revision of 0 is that of the entry itself.
type Claims struct {
	Since  int64            `json:"since"`
	Except map[string]int64 `json:"except,omitempty"`
}

// Encode returns the stored form of a value.
func Encode[T any](data T) ([]byte, error) {
	return EncodeWithClaims(data, nil)
}

// EncodeWithClaims is Encode for an object that claims names.
func EncodeWithClaims[T any](data T, claims *Claims) ([]byte, error) {
	return json.Marshal(envelope[T]{Format: format, Data: data, Claims: claims})
}

// Decode reads an entry that Encode made into the value that into points to.
func Decode[T any](entry Entry, into T) error {
	_, err := DecodeWithClaims(entry, into)
	return err
}

// DecodeWithClaims is Decode, and also returns the claims, if any.
func DecodeWithClaims[T any](entry Entry, into T) (*Claims, error) {
	var stored envelope[json.RawMessage]
	if err := json.Unmarshal(entry.Value, &stored); err != nil {
		return nil, fmt.Errorf("stored key %s is damaged: %w; restore it from a backup", entry.Key, err)
	}
	if stored.Format != format {
		return nil, fmt.Errorf("stored key %s has format version %d, and this release reads version %d: run the release that wrote it, or a later one",
			entry.Key, stored.Format, format)
	}
	if err := json.Unmarshal(stored.Data, into); err != nil {
		return nil, fmt.Errorf("stored key %s is damaged: %w; restore it from a backup", entry.Key, err)
	}
	return stored.Claims, nil
}
