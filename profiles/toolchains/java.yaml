version: 1
description: Java, with the caches of Maven and Gradle

mounts:
  read: [$JAVA_HOME, ~/.sdkman/candidates, ~/.sdkman/bin, ~/.sdkman/src, ~/.sdkman/libexec,
         ~/.jdks, ~/.jenv]
  scratch: [~/.m2/repository, ~/.m2/wrapper, ~/.gradle/caches, ~/.gradle/wrapper, ~/.gradle/jdks,
            ~/.sdkman/var]
  downloads: [~/.m2/repository, ~/.m2/wrapper, ~/.gradle/caches, ~/.gradle/wrapper, ~/.gradle/jdks]
  scrub: [~/.gradle/gradle.properties, ~/.sdkman/etc/config]
  moved: {~/.gradle: $GRADLE_USER_HOME, ~/.sdkman: $SDKMAN_DIR}
  # Gradle's scripts can have a password in any form. A pattern makes the start say that they are left out.
  hide: ["~/.gradle/init.gradle*", "~/.gradle/init.d/*"]
  beside: [conf, boot, jmods, release]

env:
  pass: [JAVA_HOME, SDKMAN_DIR]

network:
  registries:
    Maven Central: [repo.maven.apache.org, repo1.maven.org]
    Gradle: [services.gradle.org, plugins.gradle.org, plugins-artifacts.gradle.org]

registries:
  clients:
    - name: maven
      files: [~/.m2/settings.xml, /etc/maven/settings.xml, $MAVEN_HOME/conf/settings.xml, $M2_HOME/conf/settings.xml,
              ~/.sdkman/candidates/maven/current/conf/settings.xml]
      expands: "${env."
      urls: ["settings.mirrors.mirror.{id}.url", "settings.profiles.*.repositories.repository.{id}.url",
             "settings.profiles.*.pluginRepositories.pluginRepository.{id}.url"]
      users: ["settings.servers.server.{id}.username"]
      tokens: ["settings.servers.server.{id}.password",
               "settings.servers.server.{id}.configuration.httpHeaders.property.*.value"]
      encrypted: ["*{????????????????????????*}*"]
