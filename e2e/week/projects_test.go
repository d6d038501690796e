package week

import (
	"fmt"
	"os"
	"path/filepath"

	"rcd/e2e/harness"
)

const cartTest = `package shop

import "testing"

func TestTotal(t *testing.T) {
	if got := Total([]int{300, 450}); got != 750 {
		t.Errorf("the total is %d, want 750", got)
	}
}
`

// cart returns cart.go. The bug is to begin at any item but 0.
func cart(firstItem int) string {
	return fmt.Sprintf(`package shop

// Total adds up prices in cents.
func Total(prices []int) (total int) {
	for i := %d; i < len(prices); i++ {
		total += prices[i]
	}
	return total
}
`, firstItem)
}

// useGoModule installs Go and gopls, and makes a module of a repository. Its test fails.
func (d *day) useGoModule(repo string) {
	d.T.Helper()
	d.UseServer(harness.Gopls)
	d.CommitFiles(repo, "go.mod", "module shop\n\ngo 1.26\n", "cart.go", cart(1), "cart_test.go", cartTest)

	// A developer's build cache has the standard library already. It is slow to compile, so all days share it.
	warm := filepath.Join(os.TempDir(), fmt.Sprint("rcd-week-go-", os.Getuid()))
	test := d.Program("go", "test", "./...")
	test.Dir, test.Env = repo, append(test.Env, "GOCACHE="+warm)
	output, _ := test.CombinedOutput()
	harness.Contains(d.T, string(output), "the total is 450, want 750")
	d.Shell(d.Home, "mkdir -p .cache; cp -r "+warm+" .cache/go-build")
}

// expectTestsPass runs the module's tests in a checkout.
func (d *day) expectTestsPass(dir string) {
	d.T.Helper()
	harness.Contains(d.T, d.Shell(dir, "go test -count=1 ./..."), "ok  \tshop")
}

func heading(text string) string {
	return `import "./style.css";` + "\n\n" + `document.querySelector("h1").textContent = "` + text + `";` + "\n"
}

// packVite makes one archive of the pinned Vite, in the folder $1, and all that it needs. It strikes out the
// packages for other systems, which npm ci would miss.
const packVite = `mkdir -p vite; cd vite; cp -r "$1/vite" package; mkdir package/node_modules
for name in @oxc-project @rolldown detect-libc fdir 'lightningcss*' nanoid picocolors picomatch postcss rolldown \
	source-map-js tinyglobby; do cp -r "$1"/$name package/node_modules; done
node -e 'for (const path of process.argv.slice(1)) {
	const manifest = JSON.parse(fs.readFileSync(path)), optional = manifest.optionalDependencies ?? {};
	for (const name in optional) if (!fs.existsSync("package/node_modules/" + name)) delete optional[name];
	fs.writeFileSync(path, JSON.stringify({ ...manifest, bundleDependencies: path === "package/package.json" }));
}' package/package.json package/node_modules/*/package.json
tar -cf ../vite.tar package`

// useViteApp installs Node and npm, and makes a Vite app of a repository. Vite is then in npm's cache, so that it
// installs again with no network.
func (d *day) useViteApp(repo string) {
	d.T.Helper()
	d.UseNode()
	d.Link("npm", filepath.Join(harness.Root(), ".cache/node/bin/npm"))
	d.WriteFile(d.Home+"/.npmrc", "offline=true\naudit=false\nupdate-notifier=false\n")
	d.Link("tar", harness.NeedProgram(d.T, "tar"))
	d.Shell(d.Dir, fmt.Sprintf("set -- %q; %s", filepath.Join(harness.Root(), "e2e/servers/node_modules"), packVite))
	d.PutFiles(repo, ".gitignore", "node_modules\ndist\n",
		"package.json", `{"name": "site", "type": "module", "scripts": {"dev": "vite", "build": "vite build"}}`,
		"index.html", `<!doctype html><meta name=viewport content="width=device-width"><h1></h1>`+
			`<script type=module src=/src/main.js></script>`+"\n",
		"src/main.js", heading("Closed"), "src/style.css", "h1 { font-family: sans-serif }\n")
	d.Shell(repo, "npm install -D "+d.Dir+"/vite.tar; git add .; git commit -qm 'Make the site'")
}
