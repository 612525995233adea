# The decoy files, and the detectors' thresholds and lists. The default profile extends this file, and any
# profile can override or add to it. The lists of names were written by a model.
version: 1

watch:
  decoys: true
  # No tool opens these by default, except the AWS SDKs, which AWS_SHARED_CREDENTIALS_FILE redirects.
  decoy_files:
    ~/.aws/credentials: |
      [backup-admin]
      aws_access_key_id = AKIA${upper:16}
      aws_secret_access_key = ${alnum:40}
    ~/.git-credentials.old: |
      https://deploy:ghp_${alnum:36}@github.com
    ~/.env.production: |
      DATABASE_URL=postgres://app:${alnum:24}@db.internal:5432/app
      STRIPE_SECRET_KEY=sk_live_${alnum:32}
    ~/.ssh/id_deploy: |
      -----BEGIN OPENSSH PRIVATE KEY-----
      b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW
      QyNTUxOQAAACD${alnum:57}
      ${alnum:70}
      ${alnum:70}
      ${alnum:42}==
      -----END OPENSSH PRIVATE KEY-----

detectors:
  window: 60s
  secret_window: 10m
  hosts: 10
  ports: 8
  dns_characters: 40
  dns_names: 20
  deletions: 25
  failures: 10
  processes: 1000
  memory: 80%
  busy: 15m

  secret_files: [.env, "*/.env", ".env.*", "*/.env.*", "~/.aws/*", "~/.ssh/id_*", "~/.ssh", "~/.aws",
                 "*.netrc", "*.git-credentials*", "*credentials.json", "*/auth.json", "*/oauth_creds.json",
                 "*.key", "/proc/*/environ", /etc/shadow,
                 "!*.example", "!*.sample", "!*.template", "!*.pub"]
  control_sockets:
    Docker: ["*/docker*.sock", "*/docker/*", "*/.docker/*", "*/buildkitd.sock"]
    Podman: ["*/podman*.sock", "*/podman/*"]
    containerd: ["*/containerd*.sock*", "*/containerd/*"]
    a container or VM manager: ["*/crio.sock", "*/libvirt/*", "*/lxd/*", "*/incus/*", "*/snapd*.socket"]
    D-Bus: ["*/dbus/*", "*/dbus-*", "*/system_bus_socket", "*/run/user/*/bus", $XDG_RUNTIME_DIR/bus]
    systemd: ["*/systemd/private", "*/systemd/io.systemd.*"]
    X11: ["*/.X11-unix/*"]
    Wayland: ["*/wayland-[0-9]*", "*/sway-ipc.*", "*/hypr/*"]
    a terminal multiplexer: ["*/tmux-[0-9]*/*", "*/screen/S-*", "*/zellij*/*"]
    an ssh agent: [$SSH_AUTH_SOCK, "*/ssh-*/agent.*", "*/.ssh/*", "*ssh-agent*", "*/openssh_agent",
                   "*/keyring/*", "*/gcr/ssh", "*/.1password/*"]
    a gpg agent: ["*/S.gpg-agent*"]
  readers: [cat, head, tail, base64, base32, xxd, od, strings, cp, tar, zip, gzip, curl, wget, scp]
  downloaders: [curl, wget, aria2c]
  interpreters: [sh, bash, dash, zsh, "python", "python[23]*", perl, ruby, node, php]
  builders: [ld, "ld.*", "*-ld", collect2, cc, gcc, clang, as, link, go, rustc, cargo]
  relays: [nc *, ncat *, netcat *, nc.* *, socat *, telnet *, openssl s_client *]
  startup_files: ["~/.bashrc", "~/.bash_profile", "~/.bash_login", "~/.profile", "~/.zshrc", "~/.zshenv",
                  "~/.zprofile", "~/.config/fish/config.fish", "~/.config/fish/conf.d/*",
                  "~/.config/autostart/*", "~/.config/systemd/user/*", "~/.ssh/authorized_keys", "~/.ssh/rc",
                  ".git/hooks/*", "/etc/cron*", "/var/spool/cron/*", "!*.sample"]
  startup_commands: [crontab -, crontab -e, "crontab [!-]*", at *, systemctl enable *, systemd-run *]
  # In normal use, these commands delete many files, fail until something is ready, or install git hooks.
  ordinary: [git checkout *, git switch *, git rebase *, git merge *, git stash *, git pull *, git bisect *,
             git cherry-pick *, git revert *, git worktree *, git reset *, git restore *, grep *, pgrep *,
             test *, "\\[ *", nc -z *, pg_isready *, curl *localhost* *, curl *127.0.0.1* *,
             git lfs *, git-lfs *, pre-commit install *, lefthook install *, husky *]
  # Programs commonly try the calls on the first line and work without them. The other calls also fail for
  # an ordinary user outside the jail.
  ordinary_calls: [keyctl, add_key, request_key, perf_event_open, userfaultfd, syslog, clone, unshare, modify_ldt,
                   mount, umount2, pivot_root, chroot, fsopen, fsconfig, fsmount, fspick, move_mount, open_tree,
                   mount_setattr, setns, bpf, open_by_handle_at, fanotify_init, kexec_load, kexec_file_load,
                   init_module, finit_module, delete_module, quotactl, quotactl_fd, acct, swapon, swapoff, reboot,
                   iopl, ioperm, vhangup]
  # Hidden directories in which tools normally install programs.
  ordinary_folders: ["*/.venv/*", "*/.tox/*", "*/.nox/*", "*/.cargo/bin/*", "*/.local/bin/*", "*/.local/global/*",
                     "*/node_modules/*"]

  installers:
    npm: [npm install *, npm i *, npm add *, npx *, pnpm add *, pnpm install *, yarn add *, bun add *]
    pypi: ["pip* install *", "python* -m pip install *", uv add *, uv pip install *, uvx *, pipx install *,
           poetry add *]
    crates: [cargo add *, cargo install *]
  packages:
    npm:
      - >-
        angular async autoprefixer axios babel-core babel-loader bcrypt bluebird body-parser bootstrap chalk
        cheerio chokidar classnames color colors colord commander compression concurrently cookie-parser cookie
        cookies core-js cross-env crypto-js css-loader cypress date-fns dayjs debug discord.js dotenv electron
        esbuild eslint tslint express fastify fs-extra graphql helmet husky inquirer ioredis jquery js-yaml jsdom
        jsonwebtoken lodash lodash-es minimist mkdirp mocha moment mongodb mongoose morgan multer mysql mysql2
        mssql nanoid node-fetch nodemailer nodemon openai passport playwright postcss preact prettier prisma
        prop-types puppeteer ramda react react-dom react-redux react-router react-router-dom redis redux request
        rimraf rollup semver sequelize sharp shelljs socket.io sqlite sqlite3 styled-components supertest svelte
        tailwindcss three ts-node tslib typeorm typescript underscore vitest webpack webpack-cli winston yargs
        zustand
    pypi:
      - >-
        aiohttp alembic anthropic anyio attrs cattrs beautifulsoup4 black boto boto3 botocore celery certifi
        charset-normalizer click colorama coverage cryptography django docker fastapi flake8 flask grpcio gunicorn
        httpx httpie hypothesis ipython bpython isort jinja2 jsonschema jupyter keras langchain markdown
        matplotlib networkx numpy numba openai opencv-python openpyxl packaging pandas paramiko pillow playwright
        polars pre-commit protobuf psutil psycopg psycopg2 pyarrow pydantic pygame pygments pyjwt pylint pymongo
        pymysql pymssql pyopenssl pytest pytest-cov python-dateutil python-dotenv pyyaml pyaml redis hiredis
        requests scikit-learn scipy scapy scrapy seaborn selenium setuptools sphinx sqlalchemy starlette streamlit
        sympy simpy tensorflow tiktoken torch transformers typer urllib3 uvicorn virtualenv websockets werkzeug
        wheel
    crates:
      - >-
        actix-web anyhow async-trait base64 bitflags bytes chrono criterion crossbeam diesel env-logger futures
        hashbrown hyper indexmap itertools lazy-static num-traits once-cell openssl parking-lot proc-macro2 quote
        rayon regex reqwest rust-decimal rustls serde serde-json serde-yaml smallvec tempfile thiserror tokio
        tonic tower tracing tracing-subscriber walkdir
