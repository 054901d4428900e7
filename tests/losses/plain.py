"""The functions that rlax lacks, for one sample, in float64 NumPy.

`LEARNED` names the arguments that should get a gradient.
"""

import numpy as np
from scipy import special, stats

LEARNED = {}


def learns(*names):
    def register(function):
        LEARNED[function.__name__] = names
        return function

    return register


def huber(error, delta):
    return error**2 / 2 if abs(error) <= delta else delta * (abs(error) - delta / 2)


@learns("q")
def select(q, action):
    return q[action]


@learns("error", "huber_delta")
def error_loss(error, huber_delta):
    return huber(error, huber_delta)


@learns("q_tm1")
def munchausen_q_learning(q_tm1, a_tm1, r_t, discount_t, q_t, q_tm1_target, temperature):
    bonus = 0.9 * max(-1, temperature * special.log_softmax(q_tm1_target / temperature)[a_tm1])
    log_pi = special.log_softmax(q_t / temperature)
    return r_t + bonus + discount_t * np.exp(log_pi) @ (q_t - temperature * log_pi) - q_tm1[a_tm1]


@learns("atoms", "logits")
def categorical_mean(atoms, logits):
    return special.softmax(logits, -1) @ atoms


@learns("dist_q_tm1", "tau_q_tm1")
def implicit_quantile_q_learning(
    dist_q_tm1, tau_q_tm1, a_tm1, r_t, discount_t, dist_q_t_selector, dist_q_t
):
    targets = r_t + discount_t * dist_q_t[:, dist_q_t_selector.mean(0).argmax()]
    return sum(
        abs(tau - (target < quantile)) * huber(target - quantile, 1) / len(targets)
        for tau, quantile in zip(tau_q_tm1, dist_q_tm1[:, a_tm1], strict=True)
        for target in targets
    )


@learns("logits")
def softmax_log_prob(logits, action):
    return special.log_softmax(logits)[action]


@learns("logits")
def softmax_entropy(logits):
    return stats.entropy(special.softmax(logits))


@learns("mean", "log_std", "sample")
def gaussian_log_prob(mean, log_std, sample):
    return stats.norm.logpdf(sample, mean, np.exp(log_std)).sum()


@learns("log_std")
def gaussian_entropy(log_std):
    return stats.norm.entropy(0, np.exp(log_std)).sum()


@learns("mean", "log_std", "unsquashed")
def tanh_gaussian_log_prob(mean, log_std, unsquashed):
    return gaussian_log_prob(mean, log_std, unsquashed) - np.log(1 - np.tanh(unsquashed) ** 2).sum()


@learns("v_t")
def clipped_value_loss(v_t, old_v_t, target_t, epsilon):
    near = old_v_t + np.clip(v_t - old_v_t, -epsilon, epsilon)
    return max((v_t - target_t) ** 2, (near - target_t) ** 2) / 2


@learns()
def clipped_double_q_target(r_t, discount_t, q1_t, q2_t):
    return r_t + discount_t * min(q1_t, q2_t)


@learns("q_tm1")
def sac_critic_loss(q_tm1, r_t, discount_t, q1_t, q2_t, log_pi_t, temperature):
    return (r_t + discount_t * (min(q1_t, q2_t) - temperature * log_pi_t) - q_tm1) ** 2 / 2


@learns("q1_t", "q2_t", "log_pi_t")
def sac_actor_loss(q1_t, q2_t, log_pi_t, temperature):
    return temperature * log_pi_t - min(q1_t, q2_t)


@learns("log_temperature")
def sac_temperature_loss(log_temperature, log_pi_t, target_entropy):
    return -np.exp(log_temperature) * (log_pi_t + target_entropy)


@learns("q")
def dqn(q, action, reward, next_q, terminated, gamma, next_online_q):
    target = reward if terminated else reward + gamma * next_q[next_online_q.argmax()]
    return huber(target - q[action], 1)


@learns("q")
def munchausen_dqn(q, target_q, action, reward, next_q, terminated, gamma, temperature):
    discount = 0 if terminated else gamma
    error = munchausen_q_learning(q, action, reward, discount, next_q, target_q, temperature)
    return huber(error, 1)


@learns("logits")
def hl_gauss_loss(atoms, logits, target):
    width = atoms[1] - atoms[0]
    gaussian = stats.norm(np.clip(target, atoms[0], atoms[-1]), 0.75 * width)
    mass = gaussian.cdf(atoms + width / 2) - gaussian.cdf(atoms - width / 2)
    return -special.log_softmax(logits) @ mass / mass.sum()


@learns("logits")
def hl_gauss_dqn(logits, atoms, action, reward, next_q, terminated, gamma, next_online_q):
    target = reward if terminated else reward + gamma * next_q[next_online_q.argmax()]
    return hl_gauss_loss(atoms, logits[action], target)


@learns("quantiles")
def munchausen_iqn(
    quantiles, fractions, target_q, action, reward, next_quantiles, terminated, gamma, temperature
):
    reward += 0.9 * max(-1, temperature * special.log_softmax(target_q / temperature)[action])
    log_pi = special.log_softmax(next_quantiles.mean(0) / temperature)
    soft = ((next_quantiles - temperature * log_pi) @ np.exp(log_pi))[:, None]
    discount = 0 if terminated else gamma
    return implicit_quantile_q_learning(quantiles, fractions, action, reward, discount, soft, soft)


@learns("q")
def pqn(q, action, reward, next_q, terminated, truncated, gamma):
    def target(t):
        if terminated[t]:
            return reward[t]
        if truncated[t] or t == len(q) - 1:
            return reward[t] + gamma[t] * next_q[t].max()
        return reward[t] + gamma[t] * (0.35 * next_q[t].max() + 0.65 * target(t + 1))

    return np.array([(target(t) - q[t, action[t]]) ** 2 / 2 for t in range(len(q))])


@learns("logits")
def c51(logits, atoms, action, reward, next_logits, terminated, gamma, next_online_logits):
    best, loss = categorical_mean(atoms, next_online_logits).argmax(), 0
    for atom, mass in zip(atoms, special.softmax(next_logits[best]), strict=True):
        point = reward if terminated else reward + gamma * atom
        loss -= mass * np.interp(point, atoms, special.log_softmax(logits[action]))
    return loss


@learns("quantiles")
def iqn(quantiles, fractions, action, reward, next_quantiles, terminated, gamma, **double):
    chooser, discount = double["next_online_quantiles"], 0 if terminated else gamma
    return implicit_quantile_q_learning(
        quantiles, fractions, action, reward, discount, chooser, next_quantiles
    )


@learns("quantiles")
def qrdqn(quantiles, **others):
    edges = np.linspace(0, 1, len(quantiles) + 1)
    return iqn(quantiles, (edges[:-1] + edges[1:]) / 2, **others)


@learns("q")
def ddpg_critic(q, reward, next_q, terminated, gamma):
    return (reward + (0 if terminated else gamma * next_q) - q) ** 2


@learns("q")
def ddpg_actor(q):
    return -q


@learns("q")
def ensemble_critic(q, next_q, **step):
    return sum(ddpg_critic(one, next_q=min(next_q), **step) for one in q)


@learns("logits")
def categorical_critic(logits, atoms, reward, next_logits, terminated, gamma, next_bonus):
    lowest = next_logits[[categorical_mean(atoms, next_logits).argmin()]]
    reward += 0 if terminated else gamma * next_bonus
    return sum(c51(x[None], atoms, 0, reward, lowest, terminated, gamma, lowest) for x in logits)


@learns("q1", "q2")
def td3_critic(q1, q2, next_q1, next_q2, **step):
    return sum(ddpg_critic(q, next_q=min(next_q1, next_q2), **step) for q in (q1, q2))


@learns("q1", "q2")
def sac_critic(q1, q2, next_q1, next_q2, next_log_prob, temperature, **step):
    soft = min(next_q1, next_q2) - temperature * next_log_prob
    return sum(ddpg_critic(q, next_q=soft, **step) for q in (q1, q2)) / 2


@learns("q1", "q2", "log_prob")
def sac_actor(q1, q2, log_prob, temperature):
    return sac_actor_loss(q1, q2, log_prob, temperature)


@learns("log_temperature")
def sac_temperature(log_temperature, log_prob, target_entropy):
    return sac_temperature_loss(log_temperature, log_prob, target_entropy)


@learns("log_prob")
def reinforce(log_prob, advantage):
    return -log_prob * advantage


@learns("log_prob", "value", "entropy")
def a2c(log_prob, advantage, value, target, entropy):
    return -log_prob * advantage + (value - target) ** 2 / 4 - entropy / 100


@learns("log_prob", "value", "entropy")
def ppo(log_prob, old_log_prob, advantage, value, target, entropy, old_value):
    ratio = np.exp(log_prob - old_log_prob)
    objective = min(ratio * advantage, np.clip(ratio, 0.8, 1.2) * advantage)
    return -objective + clipped_value_loss(value, old_value, target, 0.2) / 2 - entropy / 100
