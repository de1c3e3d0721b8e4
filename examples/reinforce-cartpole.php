<?php

/**
 * Learns to balance a pole on a cart with REINFORCE (Williams, 1992): it plays some episodes, then makes the pushes
 * that were followed by a long run more likely, and the others less.
 *
 *     reinforce-cartpole.php [--updates=N] [--episodes=N] [--steps=N] [--seed=N] [--device=NAME]
 */

declare(strict_types=1);

namespace Talario\Examples\CartPole;

use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\NN\Linear;
use Talario\NN\Module;
use Talario\NN\Sequential;
use Talario\NN\Tanh;
use Talario\Optim\Adam;
use Talario\TalarioException;
use Talario\Tensor;

const DISCOUNT = 0.99;

/** The cart and pole of Barto, Sutton and Anderson (1983), many at once. The units are SI. */
final class Carts
{
    private const GRAVITY = 9.8;
    private const TOTAL_MASS = 1.1;
    private const POLE_MASS = 0.1;
    private const HALF_LENGTH = 0.5;
    private const FORCE = 10.0;
    private const TICK = 0.02;
    private const TRACK_END = 2.4;
    private const FALLEN_ANGLE = (12 * M_PI) / 180;

    /** A row for each cart: its position and speed, and the pole's angle and rate of turn. */
    public Tensor $state;

    /** Whether each episode is still going. */
    public Tensor $upright;

    public function __construct(int $count)
    {
        $this->state = Tensor::empty([$count, 4])->uniform_(-0.05, 0.05);
        $this->upright = Tensor::ones([$count])->bool();
    }

    /** Pushes each cart to the left (0) or to the right (1) for one tick. */
    public function push(Tensor $actions): void
    {
        [, $speed, $angle, $turn] = $this->state->unbind(1);
        [$sin, $cos, $moment] = [$angle->sin(), $angle->cos(), self::POLE_MASS * self::HALF_LENGTH];
        $force = $actions->mul(2)->sub(1)->mul(self::FORCE);
        $thrust = $force->add($turn->square()->mul($sin), alpha: $moment)->div(self::TOTAL_MASS);
        $inertia = $cos
            ->square()
            ->mul(-self::POLE_MASS / self::TOTAL_MASS)
            ->add(4 / 3)
            ->mul(self::HALF_LENGTH);
        $spin = $sin->mul(self::GRAVITY)->sub($cos->mul($thrust))->div($inertia);
        $acceleration = $thrust->sub($spin->mul($cos), alpha: $moment / self::TOTAL_MASS);

        $next = $this->state->add(Tensor::stack([$speed, $acceleration, $turn, $spin], 1), alpha: self::TICK);
        $this->state = $next->where($this->upright->unsqueeze(1), $this->state);
        $onTrack = $this->state->select(1, 0)->abs()->lt(self::TRACK_END);
        $this->upright = $this->state->select(1, 2)->abs()->lt(self::FALLEN_ANGLE)->logicalAnd($onTrack);
    }
}

/**
 * Plays episodes side by side. Returns, as [step, episode], the log-probability of each push and its reward, which is 1
 * until the episode ends.
 *
 * @return array{Tensor, Tensor}
 */
function play(Module $policy, int $episodes, int $maxSteps): array
{
    [$carts, $logProbabilities, $rewards] = [new Carts($episodes), [], []];
    while (count($rewards) < $maxSteps && $carts->upright->any()->item() === true) {
        /** @var Tensor $logits */
        $logits = $policy($carts->state);
        $actions = $logits->softmax(1)->multinomial(1);
        $logProbabilities[] = $logits->logSoftmax(1)->gather(1, $actions)->squeeze(1);
        $rewards[] = $carts->upright->float();
        $carts->push($actions->squeeze(1));
    }
    return [Tensor::stack($logProbabilities), Tensor::stack($rewards)];
}

/** How much better each push turned out than the other episodes' pushes at that step. */
function advantages(Tensor $rewards): Tensor
{
    $steps = Tensor::arange(count($rewards));
    $discounts = Tensor::from(DISCOUNT)->pow($steps->sub($steps->unsqueeze(1)))->triu();
    $returns = $discounts->matmul($rewards);
    $baseline = $returns->sum(1, keepdim: true)->div($rewards->sum(1, keepdim: true));
    return $returns->sub($baseline)->mul($rewards);
}

function meanSteps(Tensor $rewards): float
{
    return (float) $rewards->sum(0)->mean()->item();
}

function report(string $title, Module $policy, int $maxSteps): void
{
    [, $rewards] = Engine::noGrad(static fn(): array => play($policy, 100, $maxSteps));
    printf("%s: %.1f steps upright of %d, on average over 100 episodes\n", $title, meanSteps($rewards), $maxSteps);
}

/** @param array<string, string> $options */
function main(array $options): void
{
    $number = static fn(string $name, int $default): int => (int) ($options[$name] ?? $default);
    [$updates, $episodes, $maxSteps] = [$number('updates', 100), $number('episodes', 32), $number('steps', 500)];
    if ($updates < 1 || $episodes < 2 || $maxSteps < 1) {
        throw new ArgumentException('--updates and --steps must be 1 or more, and --episodes 2 or more');
    }
    // Each tick reads a value, which a GPU would make it wait for.
    Engine::setDefaultDevice($options['device'] ?? 'cpu');
    Engine::manualSeed($number('seed', 42));
    $policy = new Sequential(new Linear(4, 32), new Tanh(), new Linear(32, 2));
    $optimizer = new Adam($policy->parameters(), lr: 0.02);

    report('Untrained', $policy, $maxSteps);
    for ($update = 1; $update <= $updates; $update++) {
        [$logProbabilities, $rewards] = play($policy, $episodes, $maxSteps);
        $optimizer->zeroGrad();
        $logProbabilities->mul(advantages($rewards))->sum()->div($rewards->sum())->neg()->backward();
        $optimizer->step();
        if (($update % 10) === 0) {
            printf("Update %d/%d: %.1f steps\n", $update, $updates, meanSteps($rewards));
        }
    }
    report('Trained', $policy, $maxSteps);
}

try {
    /** @var array<string, string> $options */
    $options = getopt('', ['updates:', 'episodes:', 'steps:', 'seed:', 'device:']);
    main($options);
} catch (TalarioException $error) {
    fwrite(STDERR, $error->getMessage() . "\n");
    exit(1);
}
