version: 1
description: Go, with its module and build caches

mounts:
  read: [$GOROOT, ~/sdk, ~/.gvm/gos]
  scratch: [~/go/pkg, $GOPATH/pkg, $GOMODCACHE, ~/.cache/go-build]
  downloads: [~/go/pkg, $GOPATH/pkg, $GOMODCACHE, ~/.cache/go-build, $GOROOT, ~/sdk/go*, ~/.gvm/gos]
  scrub: [~/.config/go/env]
  formats: {go/env: env}
  moved: {~/.config/go/env: $GOENV, ~/.cache/go-build: $GOCACHE}

env:
  pass: [GOROOT, GOMODCACHE, GOPATH, GOFLAGS, GOPRIVATE, GONOPROXY, GONOSUMDB, GOINSECURE, GOVCS, GOTOOLCHAIN,
         CGO_ENABLED]

network:
  registries:
    Go: [proxy.golang.org, sum.golang.org]

registries:
  clients:
    - {name: go, files: [~/.config/go/env], urls: [GOPROXY, $GOPROXY, $GOSUMDB]}
