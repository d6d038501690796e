package supervisor

import "strings"

// maxNotes bounds what waits to be told to the agent. The newest are kept.
const maxNotes = 10

// tellAgent keeps a note for the next prompt, since a turn of its own would set the agent to work unasked.
func (c *change) tellAgent(note string) {
	if c.Notes = append(c.Notes, note); len(c.Notes) > maxNotes {
		c.Notes = c.Notes[1:]
		c.count(countNotesDropped)
	}
}

// withNotes returns a prompt as the agent gets it. A slash command must come first and alone, so the notes wait.
func (c *change) withNotes(prompt string) string {
	if len(c.Notes) == 0 || strings.HasPrefix(prompt, "/") {
		return prompt
	}
	notes := strings.Join(c.Notes, "\n")
	c.Notes = nil
	return "[Note from rcd. " + notes + "\nRead files again before relying on what you saw or wrote earlier.]\n\n" + prompt
}
