# Maven's settings.xml and gradle.properties can hold passwords, so the jail does not get them.
version: 1
description: Java, with the caches of Maven and Gradle

mounts:
  read: [$JAVA_HOME, ~/.sdkman/candidates, ~/.jdks, ~/.jenv]
  scratch: [~/.m2/repository, ~/.m2/wrapper, ~/.gradle/caches, ~/.gradle/wrapper, ~/.gradle/jdks]
  beside: [conf, boot, jmods, release]

env:
  pass: [JAVA_HOME]

network:
  registries:
    Maven Central: [repo.maven.apache.org, repo1.maven.org]
    Gradle: [services.gradle.org, plugins.gradle.org, plugins-artifacts.gradle.org]
