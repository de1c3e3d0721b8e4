<?php

declare(strict_types=1);

namespace Talario\Tests;

use Talario\Distributions as D;
use Talario\Distributions\Distribution;
use Talario\DType;
use Talario\Engine;
use Talario\TalarioException;
use Talario\Tensor;

final class DistributionsTest extends TestCase
{
    private const DRAWS = 40_000;

    /** JSON has infinities as text. */
    private static function numbers(mixed $values): mixed
    {
        return (
            is_array($values)
                ? array_map(self::numbers(...), $values)
                : (float) (['INF' => INF, '-INF' => -INF][(string) $values] ?? $values)
        );
    }

    public static function recorded(): array
    {
        $cases = json_decode(file_get_contents(__DIR__ . '/fixtures/distributions.json'), true);
        $names = array_map(
            static fn(array $case) => implode(' and ', $case['families']) . ' by ' . key($case['parameters'][0]),
            $cases,
        );
        return array_combine($names, array_map(array_values(...), $cases));
    }

    /** @dataProvider recorded */
    public function testValuesAndGradientsArePyTorchs(
        array $families,
        array $parameters,
        array $values,
        array $results,
    ): void {
        foreach ($results as $method => $expected) {
            $leaf = static fn(mixed $value) => Tensor::from(self::numbers($value), requiresGrad: true);
            $leaves = array_map(static fn(array $given) => array_map($leaf, $given), $parameters);
            [$first, $second] = array_map(
                static fn(string $family, array $given) => new (D::class . "\\{$family}")(...$given),
                $families,
                $leaves,
            );
            $result = $first->$method(...match ($method) {
                'logProb', 'cdf' => [$values],
                'icdf' => [[0.1, 0.6, 0.99]],
                'klDivergence' => [$second],
                default => [],
            });
            $result->sum()->backward();
            $gradient = static fn(Tensor $leaf) => $leaf->grad() ?? Tensor::zerosLike($leaf);
            $actual = [$result, ...array_map($gradient, [...array_values($leaves[0]), ...array_values($leaves[1])])];
            foreach (self::numbers($expected) as $at => $numbers) {
                $wanted = Tensor::from($numbers);
                self::assertSame($wanted->shape(), $actual[$at]->shape(), "{$method} {$at}");
                self::assertTrue(
                    $actual[$at]->allclose($wanted, 1e-4, 2e-5),
                    "{$method} {$at}: {$actual[$at]} for {$wanted}",
                );
            }
        }
    }

    /** Each takes one parameter of shape [3]. */
    public static function families(): array
    {
        return [
            'Normal' => [static fn($x) => new D\Normal($x, $x)],
            'LogNormal' => [static fn($x) => new D\LogNormal($x->log(), $x->tanh()->div(3))],
            'Laplace' => [static fn($x) => new D\Laplace($x, $x)],
            'Uniform' => [static fn($x) => new D\Uniform($x->neg(), $x->mul(2))],
            'Exponential' => [static fn($x) => new D\Exponential($x)],
            'Gamma' => [static fn($x) => new D\Gamma($x, 3)],
            'Beta' => [static fn($x) => new D\Beta($x, 2)],
            'Dirichlet' => [static fn($x) => new D\Dirichlet($x)],
            'Bernoulli' => [static fn($x) => new D\Bernoulli(logits: $x->log())],
            'Independent' => [static fn($x) => new D\Independent(new D\Normal($x, 2), 1)],
        ];
    }

    /** @dataProvider families */
    public function testSamplesFollowTheMomentsTheEntropyAndTheirGradients(callable $make): void
    {
        $parameter = Tensor::from([0.4, 1.0, 6.0], requiresGrad: true);
        $distribution = $make($parameter);
        $samples = $distribution->sample([self::DRAWS]);
        self::assertSame([[self::DRAWS, 3], false], [$samples->shape(), $samples->requiresGrad()]);
        self::assertMean($distribution->mean(), $samples);
        self::assertMean($distribution->variance(), $samples->sub($distribution->mean())->square());
        self::assertMean($distribution->entropy(), $distribution->logProb($samples)->neg());
        if (!$distribution->hasRsample()) {
            self::assertThrows(TalarioException::class, 'has no rsample', $distribution->rsample(...));
            return;
        }
        // With a parameter for each draw, each has its own gradient.
        $copies = $parameter->detach()->repeat([self::DRAWS, 1])->requiresGrad_();
        $make($copies)->rsample()->square()->sum()->backward();
        $distribution->variance()->add($distribution->mean()->square())->sum()->backward();
        self::assertMean($parameter->grad(), $copies->grad());
    }

    /** To within four standard errors. */
    private static function assertMean(Tensor $expected, Tensor $samples): void
    {
        $margin = $samples->std(0)->mul(4 / sqrt(count($samples)))->add(1e-4);
        self::assertTrue(
            $samples->mean(0)->sub($expected)->abs()->le($margin)->all()->item(),
            "{$samples->mean(0)} for {$expected}",
        );
    }

    /** PyTorch has no formula for the last two. */
    public function testADivergenceIsTheMeanLogRatioOfTheDensities(): void
    {
        $event = static fn(Distribution $base) => new D\Independent($base, 1);
        $posterior = $event(new D\Normal([[0, 1, -2], [3, 0, 1]], [0.5, 1, 2]));
        $pairs = [
            [$posterior, $event(new D\Normal([1, 0, 0], 2))],
            [$posterior, $event(new D\Laplace([1, 0, 0], 2))],
            [new D\LogNormal([0, 1], 0.4), new D\Normal(1, 2)],
            [new D\LogNormal([0, 1], 0.4), new D\Exponential(2)],
        ];
        foreach ($pairs as [$first, $second]) {
            [$samples, $divergence] = [$first->sample([self::DRAWS]), $first->klDivergence($second)];
            self::assertSame([2], $divergence->shape());
            self::assertMean($divergence, $first->logProb($samples)->sub($second->logProb($samples)));
        }
    }

    public function testCategoricalSamplesHaveTheirShapeAndShares(): void
    {
        $policy = new D\Categorical(logits: [[0, -INF, log(3)], [5, 5, 5]]);
        $samples = $policy->sample([self::DRAWS / 2, 2]);
        self::assertSame([[self::DRAWS / 2, 2, 2], DType::Int64], [$samples->shape(), $samples->dtype()]);
        self::assertMean($policy->probs(), $samples->reshape([-1, 2, 1])->eq(Tensor::arange(3))->float());
        self::assertSame([[2], [0, 2]], [$policy->sample()->shape(), $policy->sample([0])->shape()]);
        self::assertSame(1, (new D\Categorical([0, 2]))->sample()->item());
    }

    public function testTinyConcentrationsGiveCornersAndNotTheCentre(): void
    {
        $samples = (new D\Dirichlet([1e-4, 3e-4]))->sample([self::DRAWS]);
        self::assertMean(Tensor::from([0.25, 0.75]), $samples);
        self::assertGreaterThan(0.99, $samples->amax(1)->mean()->item());
        foreach ([new D\Beta(1e-4, 1e-4), new D\Gamma(1e-4, 1e6), new D\Uniform(1e7, 1e7 + 2)] as $distribution) {
            self::assertTrue(
                $distribution
                    ->logProb($distribution->sample([1000]))
                    ->isfinite()
                    ->all()
                    ->item(),
            );
        }
    }

    public function testImpossibleOutcomes(): void
    {
        $divergences = [
            (new D\Categorical([1, 1]))->klDivergence(new D\Categorical([1, 0])),
            (new D\Categorical([1, 1]))->klDivergence(new D\Categorical(logits: [1, -INF])),
            (new D\Bernoulli(0.5))->klDivergence(new D\Bernoulli(1)),
            (new D\Beta(2, 2))->klDivergence(new D\Uniform(0, 0.5)),
            (new D\Uniform(0, 2))->klDivergence(new D\Uniform(1, 3)),
            (new D\Categorical(logits: [1, -INF]))->klDivergence(new D\Categorical(logits: [3, -INF])),
            (new D\Bernoulli(1))->klDivergence(new D\Bernoulli(1)),
        ];
        self::assertSame([INF, INF, INF, INF, INF, 0.0, 0.0], Tensor::stack($divergences)->toArray());
        self::assertSame(
            -INF,
            (new D\Uniform(0, 1, validateArgs: false))
                ->logProb(2)
                ->item(),
        );
    }

    public function testAnInfiniteLogitIsACertainty(): void
    {
        $logits = Tensor::from([INF, INF, -INF, -INF, 0], requiresGrad: true);
        $logProb = (new D\Bernoulli(logits: $logits))->logProb([1, 0, 1, 0, 1]);
        self::assertSame([0.0, -INF, -INF, 0.0], array_slice($logProb->toArray(), 0, 4));
        $logProb->sum()->backward();
        self::assertSame([0.0, -1.0, 1.0, 0.0, 0.5], $logits->grad()->toArray());
    }

    public function testBadArgumentsAreNamed(): void
    {
        $cases = [
            'Normal: scale must be above 0, but has -2.0' => static fn() => new D\Normal(0, [1, -2]),
            'Laplace: loc must be a number, but has NAN' => static fn() => new D\Laplace(NAN, 1),
            'Normal: the shapes [2] and [3] do not broadcast' => static fn() => new D\Normal([0, 0], [1, 1, 1]),
            'high must be above low' => static fn() => new D\Uniform(1, 1),
            'the value must be from low to high, but has 1.5' => static fn() => (new D\Uniform(0, [2, 1]))->logProb(
                1.5,
            ),
            'give either probs or logits' => static fn() => new D\Bernoulli(0.5, 0),
            'probs must be from 0 to 1' => static fn() => new D\Bernoulli(1.5),
            'the value must be 0 or 1' => static fn() => (new D\Bernoulli(0.5))->logProb(0.5),
            'probs must be finite, 0 or more, and not all 0, but has -1.0' => static fn() => new D\Categorical([
                -1,
                -1,
            ]),
            'not all 0, but has 0.0' => static fn() => new D\Categorical([[1, 1], [0, 0]]),
            'not all -INF' => static fn() => new D\Categorical(logits: [-INF, -INF]),
            'a whole number from 0 to 1, but has 2' => static fn() => (new D\Categorical([1, 1]))->logProb(2),
            'a whole number from 0 to 1, but has 0.5' => static fn() => (new D\Categorical([1, 1]))->logProb(0.5),
            'one has 2 classes' => static fn() => (new D\Categorical([1, 1]))->klDivergence(new D\Categorical([1])),
            'add up to 1' => static fn() => (new D\Dirichlet([1, 1]))->logProb([0.5, 0.6]),
            'an event has shape [2], not [1]' => static fn() => (new D\Dirichlet([1, 1]))->logProb([1]),
            'sampleShape must be' => static fn() => (new D\Gamma(1, 1))->sample([-1]),
            'reinterpretedBatchNdims must be from 0 to 0' => static fn() => new D\Independent(new D\Beta(1, 1), 1),
            'Normal has no klDivergence from Gamma' => static fn() => (new D\Normal(0, 1))->klDivergence(new D\Gamma(
                1,
                1,
            )),
        ];
        foreach ($cases as $message => $case) {
            self::assertThrows(TalarioException::class, $message, $case);
        }
        Distribution::setDefaultValidateArgs(false);
        try {
            self::assertEqualsWithDelta(
                -M_LN2,
                (new D\Bernoulli(0.5))
                    ->logProb(0.3)
                    ->item(),
                1e-6,
            );
        } finally {
            Distribution::setDefaultValidateArgs(true);
        }
    }

    public function testAGpuDrawsTheSameBits(): void
    {
        $draw = static function (string $device): array {
            Engine::manualSeed(1);
            $parameter = Tensor::from([0.4, 6.0], device: $device);
            $all = [new D\Normal($parameter, 2), new D\Categorical($parameter), new D\Beta(2, $parameter)];
            return array_map(static fn(Distribution $each) => $each->logProb($each->sample([4]))->toBytes(), $all);
        };
        $device = self::vulkan();
        $device['exact'] || self::markTestSkipped('the Vulkan device is not exact');
        self::assertSame($draw('cpu'), $draw($device['id']));
    }
}
