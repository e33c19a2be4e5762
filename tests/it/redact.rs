//! What is hidden, and what is not. Credentials are put together here so that none is in the source.

use dsh_log::Redactor;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::{Log, dsh_log};

const FORMATS: [&str; 5] = ["md", "html", "json", "context", "atif"];

/// Letters and digits that look generated, and differ for each length.
fn random(length: usize) -> String {
    let alphabet = b"aB3dE5gH7jK9mN2pQ4sT6vW8yZ1cF0i";
    (0..length).map(|at| char::from(alphabet[(at * 7 + length) % alphabet.len()])).collect()
}

fn hex(length: usize) -> String {
    "9f86d081884c7d65".chars().cycle().take(length).collect()
}

fn armour(end: &str) -> String {
    format!("-----{end} RSA {} KEY-----", "PRIVATE")
}

fn redacted(text: &str) -> String {
    let mut text = text.to_owned();
    Redactor::default().redact(&mut text);
    text
}

/// Each template has `§` where the secret goes, and all else in it must stay.
#[track_caller]
fn assert_hidden(templates: &[&str], secrets: &[String]) {
    let mut wrong = Vec::new();
    for (template, secret) in templates.iter().flat_map(|t| secrets.iter().map(move |s| (t, s))) {
        let got = redacted(&template.replace('§', secret));
        if got != template.replace('§', "[REDACTED]") {
            wrong.push(format!("{template} with {secret} gave {got}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn keys_are_known_by_their_shape_anywhere() {
    let keys = [
        format!("sk-{}", hex(32)),
        format!("sk-proj-{}_{}", random(40), random(30)),
        format!("sk-ant-api03-{}", random(90)),
        format!("gh{}_{}", 'p', random(36)),
        format!("github_pat_{}_{}", random(22), random(59)),
        format!("glpat-{}", random(20)),
        format!("AKIA{}", random(16).to_uppercase()),
        format!("LTAI{}", random(20)),
        format!("AIza{}", random(35)),
        format!("xox{}-1234567890-{}", 'b', random(24)),
        format!("sk_{}_{}", "live", random(24)),
        format!("hf_{}", random(34)),
        format!("npm_{}", random(36)),
        format!("eyJ{}.eyJ{}.{}", random(20), random(40), random(43)),
    ];
    let places =
        ["§", "use §.", "密钥：§。", "/tmp/§/x", r"log: a\n§\n", "?q=%20§&b", "`§`", "[\"§\"]"];
    assert_hidden(&places, &keys);
}

#[test]
fn values_are_known_by_their_name() {
    let places = [
        "export DEEPSEEK_API_KEY=§",
        "AWS_SECRET_ACCESS_KEY=§ aws s3 ls",
        "aws_secret_access_key = §\n",
        "12: SECRET_KEY_BASE=§\n",
        "+STRIPE_KEY=§",
        "//registry.example/:_authToken=§",
        "  client_secret: § # ours",
        r#"const apiKey: string = "§";"#,
        r#"{"accessToken": "§", "n": 1}"#,
        r#"cut: {\"api_key\":\"§\",\"n"#,
        r#"config['token'] = '§'"#,
        r#"os.getenv("API_KEY", "§")"#,
        r#"{"env":[{"name":"API_TOKEN","value":"§"}]}"#,
        r#"["login","--token","§"]"#,
        "- name: API_TOKEN\n  value: §\n",
        "curl -H 'Authorization: Bearer §' -H 'X-Api-Key: §' x",
        r#"{"Authorization":"Basic §"}"#,
        "Cookie: theme=dark; session=§; a=b",
        "https://x.example/v1?api_key=§&page=2",
        "https://§@git.example/a.git",
        "deploy --token § --force",
        "AccountName=a;AccountKey=§;Suffix=b",
        "my api key is §",
        "**API key**: `§`",
    ];
    assert_hidden(&places, &[random(40), hex(32)]);
}

#[test]
fn passwords_need_not_look_generated() {
    let anywhere = [
        "postgres://app:§@db:5432/shop?a=b",
        "redis://:§@cache",
        "DB_PASSWORD=§\nDB_HOST=db",
        "PGPASSWORD=§ psql",
        "    POSTGRES_PASSWORD: §\n",
        "password: §",
        "password = §\n",
        "spring.datasource.password=§\n",
        r#"connect(user="a", password="§")"#,
        r#"{"password":"§"}"#,
        "<password>§</password>",
        "Server=db;Password=§;Trusted=no",
        "mysql -u root -p§ shop",
        "curl -u admin:§ https://x.example",
        "tool --password=§ run",
        "CREATE USER a IDENTIFIED BY '§';",
    ];
    let words = ["hunter2", "swordfish", "p@ssW0rd!", "S3cr#t/x", "correct-horse-battery"];
    assert_hidden(&anywhere, &words.map(str::to_owned));
    let like_code = ["Sup3r.Safe", "Pa(ss12", "MY_PASS_123", "$uperSafe1", "&a9*Qc3v", "a12,cd[e"];
    assert_hidden(&["DB_PASSWORD=§\n", "password: §\n"], &like_code.map(str::to_owned));
    assert_hidden(&["The password is §.", "数据库密码是§，谢谢"], &["hunter2".to_owned()]);
    assert_hidden(&["password = '§'"], &["correct horse battery".into(), r"it\'s-1".into()]);
    assert_eq!(redacted(r#"{"password":123456}"#), r#"{"password":"[REDACTED]"}"#);
}

#[test]
fn values_are_found_near_their_name() {
    let places = [
        r#"<property name="password" value="§"/>"#,
        r#"<add key="ApiKey" value="§"/>"#,
        r#"<entry key="password">§</entry>"#,
        "define('DB_PASSWORD', '§');",
        r#"#define WIFI_PASSWORD "§""#,
        r#"conn.setPassword("§")"#,
        r#"password = """§""""#,
        r#"let api_key = String::from("§");"#,
        r#"password: SecretStr("§")"#,
        r#"apiKey: process.env.KEY || "§""#,
        r#"API_KEYS=["§","§"]"#,
        r#"{"api_keys": ["§", "§"], "models": ["a1b2c3d4x5"]}"#,
        r#"get(url, auth=("bob", "§"), tag="a1b2c3d4x5")"#,
        "POSTGRES_PASSWORD: ${PW:-§}",
        "password: |\n  §\nuser: bob",
        "variable \"db_password\" {\n  type = string\n  default = \"§\"\n}",
        "ENV API_TOKEN §",
        "requirepass §",
        "DB_PW=§",
        "ALIYUN_SK=§",
        "setx API_KEY §",
        "set -x API_TOKEN §",
        "secret_key      §",
        "token\t§",
    ];
    assert_hidden(&places, &[random(10), random(40)]);
    assert_hidden(&[r#"api_key = Some("§")"#, "secret_key   §"], &[hex(32)]);
}

#[test]
fn passwords_are_found_in_commands_and_connection_strings() {
    let places = [
        "docker login -u bob -p § r.example",
        "docker login \\\n  -p '§'",
        "redis-cli -a § ping",
        "mongosh -u bob -p §",
        "sqlcmd -U sa -P §",
        "mysql --password=§ -p§",
        "openssl enc -pass pass:§ -in a",
        "root:§@tcp(db:3306)/shop",
        "jdbc:oracle:thin:scott/§@db",
    ];
    assert_hidden(&places, &[random(10), "swordfish".into()]);
}

#[test]
fn a_value_is_known_again_after_many_others() {
    let mut redactor = Redactor::default();
    let secrets: Vec<_> = (0..600).map(|number| format!("{}{number:03}", random(9))).collect();
    for secret in &secrets {
        let mut text = format!("PASSWORD={secret}");
        redactor.redact(&mut text);
        assert_eq!(text, "PASSWORD=[REDACTED]");
    }
    let mut text = secrets.join(" ");
    redactor.redact(&mut text);
    assert_eq!((text, redactor.count()), (["[REDACTED]"; 600].join(" "), 600));
}

#[test]
fn a_private_key_goes_even_if_only_one_end_is_shown() {
    let (begin, end, line) = (armour("BEGIN"), armour("END"), random(64));
    for gap in ["\n", "\r\n", r"\n", "\n  12: "] {
        let body = [&line, &line, &line, "abc="].join(gap);
        for text in [
            format!("a {begin}{gap}{body}{gap}{end} z"),
            format!("a {begin}{gap}{line}{gap}{line}{gap}(cut) z"),
            format!("a {body}{gap}{end} z"),
        ] {
            let got = redacted(&text);
            assert!(!got.contains(&line[..8]) && !got.contains("abc="), "{got}");
            assert!(got.starts_with("a ") && got.ends_with(" z"), "{got}");
        }
    }
    let code = format!("assert pem.startswith('{begin}') and pem.endswith('{end}')");
    assert_eq!(redacted(&code), code);
}

#[test]
fn escapes_and_colours_hide_nothing() {
    let tail = hex(32);
    for text in [
        format!(r#"{{"a":"\u0073k-{tail}"}}"#),
        format!(r#"body: "\u0073k\u002d{tail}"#),
        format!("\x1b[01;31mAPI_KEY\x1b[m\x1b[K={tail}"),
        format!(r"url: https:\/\/a:{tail}@b"),
        json!({"a": json!({"b": json!({"secret": tail}).to_string()}).to_string()}).to_string(),
    ] {
        assert!(!redacted(&text).contains(&tail[..8]), "{text}");
    }
}

#[test]
fn ordinary_code_hashes_and_ids_stay() {
    let ordinary = r#"
        password = get_password()
        password = request.form["password"]
        self.password = password
        password=password,
        connect(password=db_password, token=token1)
        password = os.getenv("DB_PASSWORD")
        token = get("x-auth-token")
        token = find("7f3a9c12-5b8e-4d07-9a61-c2e4f8b05d3a")
        secret = sha256("9f86d081884c7d659a2feaa0c55ad015")
        token = count(text, "gpt-4o-2024-08-06")
        api_key = keys["a1b2c3d4x5"]
        Fix the token 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b
        <input type="password" name="password2" class="a1b2c3d4x5"/>
        POSTGRES_PASSWORD: ${PW:?missing}
        MAX_TOKENS=4096
        Token::Str("2000-01-01T00:00:00.000000000Z"),
        const OPTION_PASSWORD: Flag = flag("0x00000040");
        docker run --name mongo -p 27017:27017 && mysql -p shop
        user:password@tcp(db:3306)/shop
        token: string
        password: Option<String>,
        secret: Uint8Array;
        password: SecretStr
        api_key: str = None
        api_key = os.environ["OPENAI_API_KEY"]
        API_KEY=os.getenv("API_KEY")
        const token = await fetchToken(user);
        apiKey: process.env.API_KEY,
        let token = tokens[0];
        let hasApiKey = !isBearer;
        const apiKey = getEnvApiKey(model.provider, options);
        exports.X509WorkloadIdentityAuth = X509WorkloadIdentityAuth;
        ReturnTypeToken: D3D10_SB_RESOURCE_RETURN_TYPE,
        E_NO_KEY = 0x80041089,
        {"@scope/api-key": "workspace:*"}
        if password == other_value:
        token => token.value
        Token::Identifier(name)
        password = input("Password: ") + f("x")
        {"password": "Password is required", "token": "identifier"}
        {"max_tokens": 4096, "inputTokens": 12345678, "key": "theme"}
        eos_token = "<|endoftext|>"
        credentials: "same-origin"
        API_KEY=$API_KEY TOKEN=${TOKEN} SECRET=$(cat f) PASSWORD=<password>
        token: ${{ secrets.GITHUB_TOKEN }}
        API_KEY=your_api_key_here
        PASSWORD=********
        PWD=/home/dev/shop
        PRIVATE_KEY=/etc/ssl/site2.pem
        TOKEN_URL=https://x.example/oauth2/token
        The password is required, and the token is expired.
        Use --password for that, or bearer token-authentication.
        --- PASS: TestRounding2 (0.00s)
        pip install sk-learn-compatible-estimator-v2 task-9f86d081884c7d659f86d081884c7d65
        http://localhost:8080/@scope/pkg ssh://git@host:22/a git@host:a/b.git
        postgres://user:${PASSWORD}@db postgres://user:password@db
        docker run -u 1000:1000 -p 80:80 image
        commit 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b
        password_hash = "9f86d081884c7d659a2feaa0c55ad015"
        cache_key = "9f86d081884c7d659a2feaa0c55ad015"
        {"id": "7f3a9c12-5b8e-4d07-9a61-c2e4f8b05d3a", "nextPageToken": "CAESBggAEAEYAQ12"}
        "integrity": "sha512-aB3dE5gH7jK9mN2pQ4sT6vW8yZ1cF0iaB3dE5gH7jK9mN2pQ4sT6vW8y=="
    "#;
    let changed: Vec<_> =
        ordinary.lines().map(redacted).filter(|line| line.contains("[RED")).collect();
    assert!(changed.is_empty(), "{}", changed.join("\n"));
}

#[test]
fn a_value_found_once_is_hidden_again_and_counted_once() {
    let (mut redactor, secret) = (Redactor::default(), random(12));
    let mut texts =
        [format!("PASSWORD={secret} PGPASSWORD=postgres"), format!("{secret} for postgres")];
    texts.iter_mut().for_each(|text| redactor.redact(text));
    assert_eq!((texts[1].as_str(), redactor.count()), ("[REDACTED] for postgres", 2));
}

/// Standard output and standard error.
fn export(log: &Log, options: &[&str]) -> (String, String) {
    let mut command = dsh_log("none");
    let done = command.args(["export", "-"]).args(options).write_stdin(log.raw()).ok().unwrap();
    (String::from_utf8(done.stdout).unwrap(), String::from_utf8(done.stderr).unwrap())
}

#[test]
fn no_format_lets_a_key_out_from_any_place() {
    let key = format!("sk-{}", hex(32));
    let text = json!([{"type": "text", "text": key}]);
    let result = json!({
        "message": {"toolCallId": "c", "content": text},
        "meta": {"diffs": [{"path": key, "oldText": key, "newText": key}]},
    });
    let mut log = Log::new(&key)
        // The excerpt of a prompt ends after 200 characters, and the title after 40 bytes.
        .prompt(&format!("{} {key}", "a".repeat(185)))
        .event("session/title", json!({"title": format!("Please use {}", &key[..14])}))
        .event("working-directory/change", json!({"cwd": format!("/{key}")}))
        .event("command/run", json!({"name": "login", "args": key}))
        .event("llm/retry", json!({"failure": {"message": key}}))
        .event("subagent/catalog", json!({"childId": key, "label": key}))
        .event(&key, json!({}))
        .row("system/message", json!({"message": {"content": text}}), r#","surfaceOp":"append""#)
        .call(
            "a",
            "bash",
            json!({"command": format!("echo {key}")}).to_string().replace("sk", r"\u0073k"),
        )
        .result("a", &key, true)
        .call(&key, &key, format!("not json {key}"))
        .result(&key, "", false)
        .call("c", "edit", json!({"file_path": "f", "old_string": key, key.as_str(): 1}))
        .event("tool/result", result)
        .event("compaction/start", json!({}))
        .event("compaction/summary", json!({"summary": text, "model": key, "usage": {}}))
        .event("compaction/end", json!({}))
        .reply_with(json!([
            {"type": "reasoning", "text": key}, {"type": "odd", "x": key},
            {"type": "file", "attachment": {"attachmentId": "x", "name": key}},
        ]))
        .event("turn/end", json!({"reason": {"kind": "error", "error": {"message": key}}}))
        .exchange("And now?", "Done.");
    log.rows[0] = log.rows[0].replace("/p", &format!("/{key}"));
    for format in FORMATS {
        for turns in ["..", "2"] {
            let (out, said) = export(&log, &["--format", format, "--turn", turns]);
            assert!(!out.contains(&key[3..9]), "{format} {turns}: {out}");
            assert!(said.contains("1 credential hidden"), "{format} {turns}: {said}");
            if !matches!(format, "md" | "html") {
                serde_json::Deserializer::from_str(&out)
                    .into_iter::<Value>()
                    .for_each(|value| drop(value.unwrap()));
            }
        }
        let (out, said) = export(&log, &["--format", format, "--no-redact"]);
        assert!(out.contains(&key) && !out.contains("REDACTED") && !said.contains("hidden"));
    }
}

#[test]
fn a_password_is_hidden_before_the_place_that_names_it() {
    let password = format!("n{}", random(11));
    let log = Log::new("s").exchange(&format!("Log in with {password}\n{}", &password[1..]), "ok");
    let log = log.prompt("go").call(
        "a",
        "bash",
        json!({"command": format!("PGPASSWORD={password} psql")}),
    );
    for format in FORMATS {
        let (out, _) = export(&log, &["--format", format]);
        assert!(out.contains("Log in with [REDACTED]") && !out.contains(&password), "{out}");
        if matches!(format, "json" | "atif") {
            serde_json::from_str::<Value>(&out).unwrap();
        }
    }
}

fn fragments() -> impl Strategy<Value = String> {
    let words = "password|API_KEY|token|密码|是|=|: |\"|'|\\|\\u0041|\\/|\x1b[m|://|@|:|;|&|\n| |é|>|</|\
        Cookie: |mysql | -p|Bearer |curl -u |sk-|eyJ|.|--|{|}|$|(|hunter22|\t|[|)|,|${|:-|value=|@tcp(|redis-cli -a |\"\"\"";
    let mut words: Vec<_> = words.split('|').map(str::to_owned).collect();
    words.extend([random(44), armour("BEGIN"), armour("END")]);
    prop::collection::vec(prop::sample::select(words), 0..24).prop_map(|words| words.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn json_stays_json_whatever_its_strings_hold(key in fragments(), text in fragments()) {
        let document = json!([{key: text}, -1.5e3]).to_string();
        let after: Value = serde_json::from_str(&redacted(&document)).unwrap();
        prop_assert_eq!(&after[1], &json!(-1.5e3));
    }
}

#[test]
fn a_private_key_in_short_lines_is_hidden() {
    let [begin, end] = ["BEGIN", "END"].map(|edge| format!("-----{edge} PRIVATE KEY-----"));
    let mut text = format!("{begin}\n{}{end}", "b3BlbnNzaC1rZXkt\n".repeat(3));
    dsh_log::Redactor::default().redact(&mut text);
    assert_eq!(text, format!("{begin}\n[REDACTED]\n{end}"));
}
