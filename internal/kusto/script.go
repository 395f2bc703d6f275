package kusto

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/sprocketdb/sprocket/internal/fault"
	"github.com/sprocketdb/sprocket/internal/kql/syntax"
	"github.com/sprocketdb/sprocket/internal/rid"
)

// MaxScriptCommands is how many commands a script may have.
const MaxScriptCommands = 10_000

func (c *command) executeScript() (*table, error) {
	var goOn, throw bool
	p := c.properties()
	c.expect("<|")
	commands := splitScript(c.rest())
	err := cmp.Or(c.err, p.Only("ContinueOnErrors ThrowOnErrors"), p.Flags(map[string]*bool{"ContinueOnErrors": &goOn, "ThrowOnErrors": &throw}))
	switch {
	case err != nil:
		return nil, err
	case goOn && throw:
		return nil, fault.BadRequest("ContinueOnErrors and ThrowOnErrors cannot both be true.")
	case len(commands) > MaxScriptCommands:
		return nil, fault.BadRequest("A script may have at most %d commands.", MaxScriptCommands)
	}
	t, stopped := newTable("OperationId:guid CommandType CommandText Result Reason"), false
	for i, text := range commands {
		own := *c.request
		own.caller.Activity = rid.NewUUID().String()
		result, reason := "Skipped", ""
		if !stopped {
			if _, err := own.execute(text, c.depth+1); err != nil && fault.As(err) == nil {
				return nil, err
			} else if err != nil {
				reason, stopped = err.Error(), !goOn
			}
			result = stateOf(reason)
		}
		if stopped && throw {
			return nil, fault.BadRequest("The script's command %d, %s, failed: %s", i+1, fault.Quote(text), reason)
		}
		t.add(own.caller.Activity, commandType(text), text, result, reason)
	}
	return t, nil
}

// commandType names a command by its first two words, the subject first: TableCreate.
func commandType(text string) (name string) {
	s := newScanner(text)
	s.take(".")
	verb, subject := s.word(), s.word()
	if _, fills := modes[verb]; fills {
		subject = "table"
	}
	for _, word := range strings.FieldsFunc(subject+"-"+verb, func(r rune) bool { return r < 'a' || r > 'z' }) {
		name += strings.ToUpper(word[:1]) + word[1:]
	}
	return name
}

// endOfData finds the command after text that is not KQL, where only lines count.
var endOfData = regexp.MustCompile(`\n[ \t]*\.[a-z]`)

// splitScript cuts a script at each line that starts with a dot outside brackets and strings.
// Text that is no command is returned as one, to fail as such.
func splitScript(script string) (commands []string) {
	for at := 0; len(commands) <= MaxScriptCommands; {
		first, err := syntax.Next(script, at)
		if err == nil && first.Kind == syntax.End {
			break
		} else if err == nil {
			at = first.Start
		}
		end := endOfCommand(script, at)
		commands, at = append(commands, script[at:end]), end
	}
	return commands
}

func endOfCommand(script string, start int) int {
	head := &command{request: &request{}, scanner: &scanner{text: script, at: start}}
	if head.take(". ingest inline into") {
		head.ingestTarget()
		if head.properties(); head.err == nil {
			return endOfLines(script, head.at)
		}
	}
	for at, depth := start, 0; ; {
		token, err := syntax.Next(script, at)
		isSymbol := err == nil && token.Kind == syntax.Symbol
		switch {
		case err != nil:
			return endOfLines(script, at+1)
		case token.Kind == syntax.End, at > start && depth <= 0 && isSymbol && token.Text == "." && strings.Contains(script[at:token.Start], "\n"):
			return at
		case isSymbol && strings.Contains("([{", token.Text):
			depth++
		case isSymbol && strings.Contains(")]}", token.Text):
			depth--
		}
		at = token.End
	}
}

func endOfLines(script string, at int) int {
	data := script[at:]
	if next := endOfData.FindStringIndex(data); next != nil {
		data = data[:next[0]]
	}
	return at + len(trimComments(data))
}

// trimComments cuts off the blank lines and comments between inline data and the next command.
func trimComments(data string) string {
	for {
		cut := strings.LastIndexByte(data, '\n')
		if last := strings.TrimSpace(data[cut+1:]); cut < 0 || last != "" && !strings.HasPrefix(last, "//") {
			return strings.TrimSuffix(data, "\r")
		}
		data = data[:cut]
	}
}
