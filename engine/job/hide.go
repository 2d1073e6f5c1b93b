package job

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dray-sync/dray/internal/lazy"
)

// anyPlaceholder is all of one that [Loader.Mask] or [Loader.Hide] writes.
var anyPlaceholder = lazy.Regexp(`^\*\*\*(?:new)?\d+\*\*\*$`)

// Hide puts a placeholder, such as ***new1***, in place of each secret of a file that is being edited, and leaves
// all else as it is written. The numbers start at first, in the order of the secrets that it returns.
func (l Loader) Hide(f File, first int) (text string, secrets []string, _ error) {
	lay, err := l.layoutOf(f)
	if err != nil {
		return "", nil, err
	}
	lay.replace(func(_, secret string) string {
		if anyPlaceholder().MatchString(secret) {
			return secret
		}
		secrets = append(secrets, secret)
		return fmt.Sprintf("***new%d***", first+len(secrets)-1)
	})
	return lay.String(), secrets, nil
}

// Variable is what a job's files tell of one.
type Variable struct {
	Name string `json:"name"`
	// Secret says that it is named like a secret, fills one or holds one.
	Secret bool `json:"secret,omitempty"`
	// Unused says that the files do not mention it, so nothing tells whether it is a password.
	Unused bool `json:"unused,omitempty"`
}

// Variables lists by name those that are given, and each ${name} that Dray does not fill in itself.
// The job need not load.
func (l Loader) Variables(s Submission) []Variable {
	text := s.Job.Text
	if s.Defaults != nil {
		text += "\n" + s.Defaults.Text
	}
	mentioned, names := map[string]bool{}, slices.Collect(maps.Keys(s.Variables))
	for _, written := range variable.FindAllString(text, -1) {
		name := nameOf(written)
		isOwn := isTimeVariable(name) || isShardVariable(name)
		if mentioned[name] = true; strings.HasPrefix(written, "${") && !isOwn {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	outline, variables := l.outlineOf(s), []Variable{}
	for _, name := range slices.Compact(names) {
		value := s.Variables[name]
		isJSONWithSecret := strings.Contains(value, `"`) && secretName.MatchString(value)
		// Java's properties, such as user.timezone, act without being mentioned.
		isSetting := strings.Contains(name, ".") || name == "HADOOP_USER_NAME"
		variables = append(variables, Variable{
			Name: name, Unused: !mentioned[name] && !isSetting,
			Secret: outline.isSecret(name) || secretsInURL(value) != nil || isJSONWithSecret,
		})
	}
	return variables
}
