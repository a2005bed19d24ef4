"""Apache's own Kafka jars, resolved by Maven, and a Java to run them."""

import os
from pathlib import Path

from roost.sandbox.install import cache_dir, cached, install
from roost.sandbox.processes import Supervisor

KAFKA_VERSION = "4.1.2"
_LOGGER_VERSION = "1.7.36"
_POM = f"""\
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>roost</groupId><artifactId>sandbox</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
      <version>{{version}}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka-tools</artifactId>
      <version>{{version}}</version>
      <exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId>
      <version>{_LOGGER_VERSION}</version>
    </dependency>
  </dependencies>
</project>
"""
# Java ignores SSL_CERT_FILE, and keytool imports only the first certificate of a bundle.
_BUNDLE_TO_TRUST_STORE = """\
import java.io.*;

class Trust {
  public static void main(String[] bundle) throws Exception {
    var store = java.security.KeyStore.getInstance("PKCS12");
    store.load(null, null);
    var reader = java.security.cert.CertificateFactory.getInstance("X.509");
    for (var certificate : reader.generateCertificates(new FileInputStream(bundle[0])))
      store.setCertificateEntry("ca" + store.size(), certificate);
    store.store(new FileOutputStream("trusted.p12"), "changeit".toCharArray());
  }
}
"""


def kafka_java(
    supervisor: Supervisor, version: str = KAFKA_VERSION, heap_mib: int = 512
) -> list[str | Path]:
    """The start of a command line that runs one of Kafka's classes, tuned to start quickly."""
    prefix = install("java", ["openjdk=21", "maven=3"])
    home = prefix / "lib" / "jvm"
    jars = cached(
        "kafka",
        [f"kafka={version}", f"slf4j-simple={_LOGGER_VERSION}"],
        lambda folder: _resolve(supervisor, prefix / "bin" / "mvn", home, folder, version),
    )
    return [
        home / "bin" / "java",
        f"-Xmx{heap_mib}m",
        "-XX:+UseSerialGC",
        "-XX:TieredStopAtLevel=1",
        "-XX:-UsePerfData",
        f"-Djava.io.tmpdir={supervisor.folder}",
        "-Djava.net.preferIPv4Stack=true",
        "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
        f"--class-path={jars}/*",
    ]


def _resolve(
    supervisor: Supervisor, maven: Path, java_home: Path, folder: Path, version: str
) -> None:
    (supervisor.folder / "pom.xml").write_text(_POM.format(version=version))
    environment = os.environ | {"JAVA_HOME": str(java_home)}
    if bundle := os.environ.get("SSL_CERT_FILE"):
        (supervisor.folder / "Trust.java").write_text(_BUNDLE_TO_TRUST_STORE)
        supervisor.run([java_home / "bin" / "java", "Trust.java", Path(bundle).resolve()])
        environment["MAVEN_OPTS"] = (
            f"{environment.get('MAVEN_OPTS', '')} -Djavax.net.ssl.trustStore=trusted.p12"
            " -Djavax.net.ssl.trustStorePassword=changeit"
        )
    command: list[str | Path] = [
        maven,
        "--batch-mode",
        "--quiet",
        "dependency:copy-dependencies",
        f"-Dmaven.repo.local={cache_dir() / 'maven'}",
        f"-DoutputDirectory={folder}",
    ]
    supervisor.run(command, env=environment)
