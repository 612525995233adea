version: 1
description: C and C++ compilers' caches, Conan and vcpkg

mounts:
  scratch: [~/.cache/ccache, ~/.ccache, ~/.cache/sccache, ~/.conan2/p, ~/.cache/vcpkg, $VCPKG_ROOT]
  downloads: [~/.cache/ccache, ~/.ccache, ~/.cache/sccache, ~/.conan2/p, ~/.cache/vcpkg, $VCPKG_ROOT]
  scrub: [~/.config/ccache/ccache.conf, ~/.conan2/profiles]

env:
  pass: [CC, CXX, CFLAGS, CXXFLAGS, CPPFLAGS, LDFLAGS, MAKEFLAGS, PKG_CONFIG_PATH, CMAKE_GENERATOR,
         CMAKE_PREFIX_PATH, VCPKG_ROOT]

network:
  registries:
    Conan: [center.conan.io, center2.conan.io]
