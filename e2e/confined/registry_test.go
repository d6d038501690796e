package confined

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"rcd/e2e/harness"
)

// A registry has one package, named greeting, for each of npm, Go, pip and Cargo.
type registry struct {
	url string
	// downloads counts those of the packages themselves.
	downloads atomic.Int32
}

func tarball(files ...string) string {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for i := 0; i < len(files); i += 2 {
		_ = archive.WriteHeader(&tar.Header{Name: files[i], Mode: 0o644, Size: int64(len(files[i+1]))})
		_, _ = io.WriteString(archive, files[i+1])
	}
	_, _ = archive.Close(), zipped.Close()
	return packed.String()
}

func zipFile(files ...string) string {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for i := 0; i < len(files); i += 2 {
		file, _ := archive.Create(files[i])
		_, _ = io.WriteString(file, files[i+1])
	}
	_ = archive.Close()
	return packed.String()
}

// useRegistry names the registry in the user's own settings for each tool, as a company's mirror would be.
func useRegistry(m *harness.Machine) *registry {
	r, pages := &registry{}, map[string]string{}
	r.url = harness.Serve(m.T, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		page, found := pages[request.URL.Path]
		switch {
		case !found:
			w.WriteHeader(http.StatusNotFound)
		case strings.HasPrefix(page, "PK"), strings.HasPrefix(page, "\x1f\x8b"):
			r.downloads.Add(1)
			w.Header().Set("Cache-Control", "max-age=3600")
		}
		_, _ = io.WriteString(w, page)
	}))
	pages["/npm/greeting.tgz"] = tarball("package/package.json", `{"name": "greeting", "version": "1.0.0"}`,
		"package/index.js", `module.exports = "hello"`)
	pages["/npm/greeting"] = fmt.Sprintf(`{"name": "greeting", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0":
		{"name": "greeting", "version": "1.0.0", "dist": {"tarball": "%s/npm/greeting.tgz"}}}}`, r.url)

	const module, goMod = "/go/example.com/greeting/@v/", "module example.com/greeting\n"
	pages[module+"list"], pages[module+"v1.0.0.mod"] = "v1.0.0", goMod
	pages[module+"v1.0.0.info"] = `{"Version": "v1.0.0"}`
	pages[module+"v1.0.0.zip"] = zipFile("example.com/greeting@v1.0.0/go.mod", goMod,
		"example.com/greeting@v1.0.0/g.go", "package greeting\nconst Text = `hello`")

	const wheel, info = "greeting-1.0-py3-none-any.whl", "greeting-1.0.dist-info/"
	pages["/pip/greeting/"] = `<html><a href="/pip/` + wheel + `">` + wheel + `</a></html>`
	pages["/pip/"+wheel] = zipFile("greeting.py", "text = 'hello'", info+"RECORD", "",
		info+"METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n",
		info+"WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")

	crate := tarball("greeting-1.0.0/Cargo.toml", "[package]\nname = 'greeting'\nversion = '1.0.0'",
		"greeting-1.0.0/src/lib.rs", `pub const TEXT: &str = "hello";`)
	pages["/cargo/config.json"], pages["/crates/greeting/1.0.0/download"] = `{"dl": "`+r.url+`/crates"}`, crate
	pages["/cargo/gr/ee/greeting"] = fmt.Sprintf(
		`{"name": "greeting", "vers": "1.0.0", "deps": [], "features": {}, "cksum": "%x"}`,
		sha256.Sum256([]byte(crate)))

	m.PutFiles(m.Home,
		".npmrc",
		"registry="+r.url+"/npm/\n//elsewhere.example/:_authToken="+secret+"\naudit=false\nupdate-notifier=false\n",
		".config/go/env", "GOPROXY="+r.url+"/go\nGONOSUMDB=example.com\nGOFLAGS=-buildvcs=false\n",
		".config/go/telemetry/mode", "off",
		".config/pip/pip.conf", "[global]\nindex-url = "+r.url+"/pip/\ndisable-pip-version-check = true\n",
		".cargo/credentials.toml", secret,
		".cargo/config.toml",
		"[source.crates-io]\nreplace-with = 'own'\n[source.own]\nregistry = 'sparse+"+r.url+"/cargo/'\n")
	return r
}
