package engine

import (
	"context"
	"fmt"
)

// ReadBacker is a [Writer] whose target can be verified.
type ReadBacker interface {
	// ReadBack says how to read the target's columns, in order. plugin is the writer's own name.
	ReadBack(ctx context.Context, env *Env, plugin string, scope Scope) (ReadBack, error)
}

// ReadBack is a reader for a target.
type ReadBack struct {
	Reader string
	// Parameter is stored with the plan, so it takes secrets by [Inherited].
	Parameter Object
	// Base64 says that the reader gives bytes in that form.
	Base64 bool
}

// Scope says which of a target's rows to read back.
type Scope struct {
	Target *Target
	// Run, if set, is the run whose rows are wanted, where the target can tell them from others.
	Run string
	// Where is a condition in SQL, or empty.
	Where string
}

// Object is a JSON object.
type Object map[string]any

// InheritedKey is the one key of what [Inherited] gives.
const InheritedKey = "$writer"

// Inherited stands for the value at a path of the writer's parameter, such as connection[0].jdbcUrl.
func Inherited(path string, args ...any) Object {
	return Object{InheritedKey: fmt.Sprintf(path, args...)}
}
