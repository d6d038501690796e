package transcript

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

// Question returns a question with its options numbered.
func Question(question protocol.Question) string {
	text := block(quoted, question.Text) + block(quoted, question.URL)
	for i, option := range question.Options {
		line := fmt.Sprintf("%d. %s", i+1, plain.Line(option.Label))
		if TakesNumber(question) {
			line = fmt.Sprintf("or type %q", plain.Line(option.Label))
		}
		if option.Description != "" {
			line += ": " + plain.Line(option.Description)
		}
		text += quoted + indent + line + "\n" + block(quoted+indent+indent+indent, option.Preview)
	}
	switch {
	case question.Takes == protocol.TakesOption && question.Multiple:
		return text + indent + "(numbers such as 1,2)\n"
	case question.Takes == protocol.TakesOption:
		return text + indent + "(one number)\n"
	case TakesNumber(question):
		return text + indent + "(a number)\n"
	case len(question.Options) == 0:
		return text
	case question.Multiple:
		return text + indent + "(numbers such as 1,2, or your own words)\n"
	}
	return text + indent + "(one number, or your own words)\n"
}

// TakesNumber reports whether a typed number is the answer itself, and so cannot stand for an option.
func TakesNumber(question protocol.Question) bool {
	return question.Takes == protocol.TakesNumber || question.Takes == protocol.TakesInteger
}

// ReadAnswer turns a label, or numbers or labels between commas, into labels. Anything else is a person's own words.
func ReadAnswer(question protocol.Question, typed string) []string {
	label := func(word string) string {
		word = strings.TrimSpace(word)
		hasLabel := func(o protocol.Option) bool { return strings.EqualFold(o.Label, word) }
		if i := slices.IndexFunc(question.Options, hasLabel); i >= 0 {
			return question.Options[i].Label
		}
		if n, err := strconv.Atoi(word); err == nil && n >= 1 && n <= len(question.Options) && !TakesNumber(question) {
			return question.Options[n-1].Label
		}
		return ""
	}
	if whole := label(typed); whole != "" {
		return []string{whole}
	}
	var labels []string
	for word := range strings.SplitSeq(typed, ",") {
		labels = append(labels, label(word))
		if label(word) == "" {
			return []string{strings.TrimSpace(typed)}
		}
	}
	return labels
}

// Rule returns what "always allow" would save.
func Rule(rule protocol.Rule) string {
	return indent + "always allow would save the rule\n" + block(quoted, rule.Text) + indent + "for " +
		plain.Line(rule.Scope) + "\n"
}

func tasks(list []protocol.Task) string {
	text := "* tasks\n"
	for _, task := range list {
		mark := map[protocol.TaskStatus]string{protocol.TaskActive: ">", protocol.TaskDone: "x"}[task.Status]
		text += fmt.Sprintf("%s[%1s] %s\n", indent, mark, plain.Line(task.Text))
	}
	return text
}
