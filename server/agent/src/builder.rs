//! Providers and session stores that a custom binary adds.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use margent_llm::Provider;
use margent_store::Store;

type OpenStore = Arc<dyn Fn(&str) -> Result<Arc<dyn Store>> + Send + Sync>;

/// What is registered here is chosen by name, like a built-in one, and replaces one of that name.
#[derive(Clone, Default)]
pub struct Builder {
    pub(crate) providers: BTreeMap<String, Arc<dyn Provider>>,
    pub(crate) stores: BTreeMap<String, OpenStore>,
}

impl Builder {
    pub fn provider(mut self, name: &str, provider: impl Provider + 'static) -> Self {
        self.providers.insert(name.to_owned(), Arc::new(provider));
        self
    }

    /// `open` gets the workspace's path or id, on first use.
    pub fn store<S: Store + 'static>(
        mut self,
        name: &str,
        open: impl Fn(&str) -> Result<S> + Send + Sync + 'static,
    ) -> Self {
        self.stores.insert(name.to_owned(), Arc::new(move |workspace| Ok(Arc::new(open(workspace)?))));
        self
    }

    pub(crate) fn check_provider(&self, name: &str) -> Result<()> {
        let presets = margent_llm::preset::PRESETS.iter().map(|preset| preset.name.as_str());
        let names =
            presets.chain([crate::config::models::FAKE]).chain(self.providers.keys().map(String::as_str));
        check(
            "provider",
            margent_llm::preset::find(name).map_or(name, |preset| &preset.name),
            names.collect(),
        )
    }

    pub(crate) fn check_store(&self, name: &str) -> Result<()> {
        let names =
            ["sqlite3", "json", "memory", "redis"].into_iter().chain(self.stores.keys().map(String::as_str));
        check("session store", name, names.collect())
    }
}

fn check(what: &str, name: &str, names: Vec<&str>) -> Result<()> {
    anyhow::ensure!(
        names.contains(&name),
        "there is no {what} {name:?} (did you mean `{}`?); the choices are {}",
        crate::nearest(name, names.iter().copied()).unwrap_or_default(),
        names.join(", ")
    );
    Ok(())
}
