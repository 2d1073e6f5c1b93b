package messages

import (
	"context"
	"encoding/json"
	"fmt"
)

// getJSON gives the zero value if the shelf has none.
func getJSON[T any](ctx context.Context, shelf Shelf, key string) (value T, _ error) {
	text, err := shelf.Get(ctx, key)
	if err == nil && text != "" {
		err = json.Unmarshal([]byte(text), &value)
	}
	return value, err
}

func changeJSON[T any](ctx context.Context, shelf Shelf, key string, change func(*T) (keep bool)) error {
	var damage error
	err := shelf.Change(ctx, key, func(old string) string {
		var value T
		if damage = nil; old != "" {
			damage = json.Unmarshal([]byte(old), &value)
		}
		if damage != nil {
			return old
		}
		if !change(&value) {
			return ""
		}
		text, _ := json.Marshal(value) // Plain structs always encode.
		return string(text)
	})
	if damage != nil {
		return fmt.Errorf("the record %s is damaged: %w", key, damage)
	}
	return err
}
