package yamlfile

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"

	yamlv2 "go.yaml.in/yaml/v2"
	"go.yaml.in/yaml/v3"
)

var (
	message       = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced$`)
	alias         = regexp.MustCompile(`\*[\w-]+`)
	// misplacedToken matches the problems of the library's parser, as opposed to those of its scanner.
	misplacedToken = regexp.MustCompile(
		`^(did not find expected (key|node content|'-' indicator|',' or|<document start>)|found undefined tag handle)`,
	)
)

// SplitError returns the line that an error of syntax names, or 0, and the rest of its message.
func SplitError(err error) (line int, problem string) {
	parts := message.FindStringSubmatch(fmt.Sprint(err))
	line, _ = strconv.Atoi(parts[1])
	return line, parts[2]
}

// locate gives an error of syntax the line of the mistake, where that can be known.
func locate(document []byte, err error) error {
	_, problem := SplitError(err)
	var line int
	switch anchor := unknownAnchor.FindStringSubmatch(problem); {
	case anchor != nil:
		line = lineOfAlias(document, anchor[1])
	case misplacedToken.MatchString(problem):
		line = lineOfToken(document, problem)
	default:
		// The scanner counts from 1.
		line, _ = SplitError(parse(shifted(document)))
		line--
	}
	if line < 1 {
		return fmt.Errorf("yaml: %s", problem)
	}
	return fmt.Errorf("yaml: line %d: %s", line, problem)
}

func parse(document []byte) error { return yaml.Unmarshal(document, &yaml.Node{}) }

// shifted puts an empty line first, because the library never names the first line.
func shifted(document []byte) []byte { return append([]byte("\n"), document...) }

// lineOfToken asks version 2 of the library, which names the token where version 3 names the start of the
// enclosing block. Its parser counts from 0.
func lineOfToken(document []byte, problem string) int {
	line, found := SplitError(yamlv2.Unmarshal(shifted(document), &undecoded{}))
	if found != problem {
		return 0
	}
	// The token may be the end of the document, which comes after the last line.
	return min(line, bytes.Count(bytes.TrimSuffix(document, []byte("\n")), []byte("\n"))+1)
}

// undecoded keeps the library from expanding aliases.
type undecoded struct{}

func (*undecoded) UnmarshalYAML(func(any) error) error { return nil }

// lineOfAlias renames all that looks like the alias after its line. The parser then tells which is the real one,
// and not part of a string or a comment.
func lineOfAlias(document []byte, name string) (line int) {
	const prefix = "alias-on-line-"
	var renamed []byte
	rename := func(match []byte) []byte {
		if string(match[1:]) != name {
			return match
		}
		return fmt.Appendf(nil, "*%s%d", prefix, line)
	}
	for text := range bytes.Lines(document) {
		line++
		renamed = append(renamed, alias.ReplaceAllFunc(text, rename)...)
	}
	_, problem := SplitError(parse(renamed))
	if _, err := fmt.Sscanf(problem, "unknown anchor '"+prefix+"%d", &line); err != nil {
		return 0
	}
	return line
}
