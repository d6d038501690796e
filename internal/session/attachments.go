package session

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/base/pattern"
	"rcd/internal/protocol"
	"rcd/internal/state/attachment"
)

// A File is an attachment with its bytes.
type File struct {
	protocol.Attachment
	// Data may be nil, for a prompt's file that is no image or could not be read.
	Data []byte
	// Path is where the agent finds a prompt's file.
	Path string
	// Item is the tool call that returned the file, if one did.
	Item string
}

// ownScreenshot matches each agent's name for rcd's screenshot tool.
var ownScreenshot = pattern.Lazy(`^(mcp_+)?rcd[._]+browser_screenshot$`)

// prompt shows the model the images, if it can see, and names every other file by its path.
func (c *Change) prompt(text string, files []File) agent.Step {
	viewer, sees := c.adapter.(agent.Viewer)
	sees = sees && c.Can(protocol.CanSeeImages)
	if fickle, ok := c.adapter.(agent.FickleViewer); ok && fickle.Blind() {
		sees = false
	}
	var images []agent.Image
	var paths []string
	for _, file := range files {
		if file.Image != "" && file.Data != nil && sees {
			images = append(images, agent.Image{MediaType: file.Image, Data: file.Data})
			continue
		}
		if file.Image != "" {
			c.Count(countImagesAsFiles)
			c.Notice(protocol.LevelWarning,
				"The agent cannot be shown "+file.Name+" as an image, so it was given the file's path.")
		}
		paths = append(paths, file.Path)
	}
	if paths != nil {
		text += "\n\nAttached files:\n" + strings.Join(paths, "\n")
	}
	if strings.TrimSpace(text) == "" { // models' APIs refuse an empty text
		text = "See the attached image."
	}
	if images != nil {
		return viewer.PromptWithImages(text, images)
	}
	return c.adapter.Prompt(text)
}

// showImages attaches to a tool call the images that it returned. They are stored once the change is committed.
func (w *writes) showImages(call *protocol.Item, images []string) {
	if ownScreenshot().MatchString(call.Tool.Name) { // the transcript has had it since it was taken
		return
	}
	for _, encoded := range images {
		data, err := base64.StdEncoding.DecodeString(encoded)
		format := strings.TrimPrefix(http.DetectContentType(data), "image/")
		file := attachment.New("image."+format, data)
		tooMuch := file.Size > protocol.MaxAttachment || len(call.Attachments) == protocol.MaxAttachments
		if err != nil || file.Image == "" || tooMuch {
			w.Count(countImagesNotShown)
			continue
		}
		call.Attachments = append(call.Attachments, file)
		w.effects.Files = append(w.effects.Files, File{Attachment: file, Data: data, Item: call.ID})
	}
}

// Detach takes back from a tool call an image that could not be stored.
func (w *writes) Detach(file File) {
	call := w.item(file.Item)
	call.Attachments = slices.DeleteFunc(call.Attachments, func(a protocol.Attachment) bool { return a.ID == file.ID })
	w.Count(countImagesNotShown)
}
