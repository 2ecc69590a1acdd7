// Package yamlfile checks users' YAML before it is decoded, so that decoding costs no more than a known size.
package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limit is the most bytes that the input of a command may have, with every alias counted as a copy of its anchor.
const Limit = 64 << 20

// ErrTooLarge means that the input is over Limit.
var ErrTooLarge = errors.New("the input is larger than 64 MiB")

// ErrAliasesTooLarge is ErrTooLarge for input that is small enough as it is written.
var ErrAliasesTooLarge = fmt.Errorf("%w once its aliases are expanded", ErrTooLarge)

// RepeatedKeyError is the first key that a mapping has twice.
type RepeatedKeyError struct {
	Key             string
	Line, FirstLine int
}

func (e RepeatedKeyError) Error() string {
	return fmt.Sprintf("line %d: mapping key %.40q already defined at line %d", e.Line, e.Key, e.FirstLine)
}

// Text returns a file as UTF-8 with plain line ends. Windows tools write a byte order mark, and PowerShell UTF-16.
func Text(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))), err
}

// Read returns the text of a file with one document, if that is safe to decode.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, Limit+1))
	if err != nil {
		return nil, err
	}
	if len(data) > Limit {
		return nil, ErrTooLarge
	}
	text, err := Text(data)
	if err != nil {
		return nil, err
	}
	growth, err := Check(text)
	if len(data)+growth > Limit {
		return nil, ErrAliasesTooLarge
	}
	return text, err
}

// Check parses one document without expanding its aliases, and returns how many bytes they would add. A growth
// above Limit is not exact. The error is one of syntax, or a RepeatedKeyError.
func Check(document []byte) (growth int, err error) {
	// Only the syntax tree is asked for, because the library's own check compares every key with every other.
	var root yaml.Node
	if err := yaml.Unmarshal(document, &root); err != nil {
		return 0, locate(document, err)
	}
	c := checker{anchorSizes: map[*yaml.Node]int{}}
	if _, err := c.visit(&root); err != nil {
		return 0, err
	}
	return c.growth, nil
}

type checker struct {
	anchorSizes map[*yaml.Node]int
	growth      int
}

// separatorSize is what a value takes at least beside its text, as in "a, ".
const separatorSize = 2

// visit returns the expanded size of a node. An anchor comes before its aliases, so each node is visited once.
func (c *checker) visit(node *yaml.Node) (size int, err error) {
	if node.Kind == yaml.AliasNode {
		size = c.anchorSizes[node.Alias]
		c.growth = add(c.growth, size)
		return size, nil
	}
	if err := checkKeys(node); err != nil {
		return 0, err
	}
	size = len(node.Value) + separatorSize
	for _, child := range node.Content {
		childSize, err := c.visit(child)
		if err != nil {
			return 0, err
		}
		size = add(size, childSize)
	}
	if node.Anchor != "" {
		c.anchorSizes[node] = size
	}
	return size, nil
}

// add stops just above Limit, since aliases of aliases would soon overflow any integer.
func add(a, b int) int { return min(a+b, Limit+1) }

func checkKeys(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return nil
	}
	lines := map[string]int{}
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i]
		if key.Kind != yaml.ScalarNode {
			continue
		}
		if first, repeated := lines[key.Value]; repeated {
			return RepeatedKeyError{Key: key.Value, Line: key.Line, FirstLine: first}
		}
		lines[key.Value] = key.Line
	}
	return nil
}
