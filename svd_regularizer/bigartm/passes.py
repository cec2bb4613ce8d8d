"""Running Python regularizers around each pass of a BigARTM model."""

import copy
import inspect
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import wraps
from typing import Any

from lda_baseline.runtime.threads import using_threads
from svd_regularizer.bigartm.follower import Follower
from svd_regularizer.bigartm.native import spare_copy
from svd_regularizer.bigartm.plugin import Plugin
from svd_regularizer.bigartm.state import ModelState, Pull
from svd_regularizer.bigartm.stock import can_repeat_e_step
from svd_regularizer.regularizers.gradient import GradientRegularizer, own_shift


class Passes:
    """Wraps the methods of one model's master component, on behalf of all its plugins."""

    def __init__(self, master: Any, follower: Follower) -> None:
        self.plugins: dict[str, Plugin] = {}
        self._master, self._follower = master, follower
        master._python_passes = self
        self._intercept("fit_offline", self._fit_offline)
        self._intercept("fit_online", self._fit_online)
        self._intercept("export_score_tracker", self._warn_about_dump)
        self._intercept("initialize_model", self._start_again)
        self._intercept("import_model", self._start_again)
        self._intercept("reconfigure_regularizer", self._reconfigure)
        self._intercept("__deepcopy__", self._clone)

    @classmethod
    def of(cls, master: Any) -> "Passes":
        return getattr(master, "_python_passes", None) or cls(master, Follower())

    def add(self, plugin: Plugin) -> None:
        self.plugins[plugin.name] = plugin
        given = plugin._given_documents
        if given is not None and given.key != self._follower.source.key:
            self._follower.source = given

    def _intercept(self, method_name: str, handler: Callable[..., Any]) -> None:
        inner = getattr(self._master, method_name)

        @wraps(inner)
        def intercepted(*args: Any, **kwargs: Any) -> Any:
            listed = {entry.name for entry in self._master._config.regularizer_config}
            self.plugins = {name: self.plugins[name] for name in self.plugins if name in listed}
            if self.plugins:
                return handler(inner, **inspect.signature(inner).bind(*args, **kwargs).arguments)
            self._follower.forget_model()  # the last plugin was replaced, and the model moves on
            return inner(*args, **kwargs)

        setattr(self._master, method_name, intercepted)

    def _fit_offline(self, fit: Callable[..., None], **call: Any) -> None:
        names = call.get("batch_filenames") or []
        for _ in range(call.get("num_collection_passes") or 1):
            with self._threads(), self._around_pass(self._master, names, online=False):
                fit(**{**call, "num_collection_passes": 1})

    def _fit_online(self, fit: Callable[..., None], **call: Any) -> None:
        """Leave the call whole: BigARTM clears its scores each time that one starts."""
        master, follower, names = self._master, self._follower, call["batch_filenames"]
        with self._threads():
            follower.follow(master, names)
            if any(plugin._lacks_topics(follower.state) for plugin in self.plugins.values()):
                # A copy goes first to show the topics, so that even a single call is pulled.
                with spare_copy(master) as spare, self._around_pass(spare, names, online=True):
                    spare.fit_online(**call)
            with self._around_pass(master, names, online=True):
                fit(**call)

    @contextmanager
    def _around_pass(
        self, master: Any, batch_names: Sequence[str], *, online: bool
    ) -> Iterator[None]:
        follower, plugins = self._follower, self.plugins.values()
        follower.follow(master, batch_names)
        stock = [e for e in master._config.regularizer_config if e.name not in self.plugins]
        is_regularized = len(plugins) > 1 or any(entry.tau for entry in stock)
        if is_regularized != follower.state.is_regularized:
            follower.state = replace(follower.state, is_regularized=is_regularized)
        exact_theta = any(plugin._needs_exact_theta for plugin in plugins)
        exact_theta |= not can_repeat_e_step(master._config, self.plugins)
        pull = self._pull(follower.state)
        with follower.around_pass(
            master, batch_names, pull, online=online, exact_theta=exact_theta
        ):
            yield
        for plugin in plugins:
            plugin._take_state(follower.state)

    def _pull(self, state: ModelState) -> Pull:
        """The users' gradients go first, so that a fault in one leaves the SVD as it was."""
        plugins, multiplier, shift = self.plugins.values(), None, None
        if own := [plugin for plugin in plugins if isinstance(plugin, GradientRegularizer)]:
            shift = own_shift(own, state.corpus.item_ids, state.theta)
        for plugin in plugins:  # only the one SVDRegularizer has a multiplier
            if (found := plugin._multiplier_for(state)) is not None:
                multiplier = found
        return Pull(multiplier, shift)

    def _threads(self) -> AbstractContextManager[None]:
        n_processors = self._master._config.num_processors  # 0 or less means every CPU
        return using_threads(max(n_processors, 0) or None)

    def _start_again(self, replace_phi: Callable[..., None], **call: Any) -> None:
        replace_phi(**call)
        self._follower.forget_model()

    def _reconfigure(self, reconfigure: Callable[..., None], **call: Any) -> None:
        name = call["name"]
        if call.get("config") is not None:  # `regularizers.add` is putting another in its place
            self.plugins.pop(name, None)
        elif name in self.plugins and call.get("tau") is not None:
            self.plugins[name].tau = call["tau"]
        reconfigure(**call)

    def _warn_about_dump(self, export: Callable[..., None], **call: Any) -> None:
        # dump_artm_model starts with this call, and has no room for a regularizer's own state.
        for name, plugin in self.plugins.items():
            warnings.warn(
                f"A BigARTM dump keeps the topics but no regularizer written in Python: once "
                f"loaded, {name!r} does nothing. To go on training with it, call model."
                f"regularizers.add({type(plugin).__name__}(..., name={name!r}), overwrite=True).",
                stacklevel=4,
            )
        export(**call)

    def _clone(self, duplicate: Callable[..., Any], memo: dict[int, Any]) -> Any:
        twin = memo[id(self._master)] = duplicate(memo)
        Passes(twin, copy.deepcopy(self._follower, memo))
        for plugin in self.plugins.values():
            copy.deepcopy(plugin, memo)._master = twin
        twin.reconfigure()  # a native clone starts with no regularizers, stock or not
        return twin
