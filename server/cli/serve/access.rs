//! Who may use the service. It runs commands, so that is whoever has the token, and no other site's page.

use hyper::header::{AUTHORIZATION, HOST, HeaderValue, ORIGIN};
use hyper::{Request, StatusCode};
use parking_lot::Mutex;
use subtle::ConstantTimeEq;

use super::http::Failure;

const TOKEN_BYTES: usize = 24;

pub struct Access {
    pub port: u16,
    pub token: String,
    ticket: Mutex<Option<String>>,
}

pub enum Admission {
    Granted,
    /// Send the browser on to this link.
    Redirect(String),
}

impl Access {
    pub fn new(port: u16) -> Self {
        Self { port, token: margent_agent::random_id(TOKEN_BYTES), ticket: Mutex::default() }
    }

    pub fn link(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}?token={}", self.port, self.token)
    }

    /// For a browser's command line, which every user of the machine can read.
    pub fn single_use_link(&self, path: &str) -> String {
        let ticket = self.ticket.lock().insert(margent_agent::random_id(TOKEN_BYTES)).clone();
        format!("http://127.0.0.1:{}{path}?ticket={ticket}", self.port)
    }

    pub fn admit<B>(&self, request: &Request<B>) -> Result<Admission, Failure> {
        let headers = |name| request.headers().get_all(name).iter();
        let is_ours = |value: &HeaderValue, scheme: &str| {
            ["127.0.0.1", "localhost"].iter().any(|host| *value == format!("{scheme}{host}:{}", self.port))
        };
        if headers(HOST).next().is_none() || !headers(HOST).all(|host| is_ours(host, "")) {
            return Err(Failure::new(
                StatusCode::FORBIDDEN,
                format!("The Host must be 127.0.0.1:{0} or localhost:{0}.", self.port),
            ));
        } else if !headers(ORIGIN).all(|origin| is_ours(origin, "http://")) {
            return Err(Failure::new(
                StatusCode::FORBIDDEN,
                "Requests from another site's pages are refused.",
            ));
        }
        let query = |name| {
            request
                .uri()
                .query()
                .into_iter()
                .flat_map(|query| query.split('&'))
                .find_map(|pair| pair.strip_prefix(name))
        };
        let bearer = headers(AUTHORIZATION).find_map(|value| value.to_str().ok()?.split_once(' '));
        let bearer =
            bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
        let is = |given: Option<&str>, secret: &str| {
            given.is_some_and(|given| given.as_bytes().ct_eq(secret.as_bytes()).into())
        };
        if is(bearer.or(query("token=")), &self.token) {
            Ok(Admission::Granted)
        } else if self.ticket.lock().take_if(|ticket| is(query("ticket="), ticket)).is_some() {
            Ok(Admission::Redirect(self.link(request.uri().path())))
        } else {
            let advice = "This needs the token that Margent printed when it started: open its link, or send `Authorization: Bearer TOKEN`.";
            Err(Failure::new(StatusCode::UNAUTHORIZED, advice))
        }
    }
}
