<?php

declare(strict_types=1);

namespace Talario\Tests;

use Talario\Exception\ArgumentException;
use Talario\Exception\NonFiniteException;
use Talario\NN\Utils;
use Talario\Tensor;

require_once __DIR__ . '/RecordedCase.php';

final class ClippingTest extends TestCase
{
    private static function withGradient(array $gradient, string $device = 'cpu'): Tensor
    {
        $parameter = Tensor::zeros([count($gradient)], device: $device, requiresGrad: true);
        $parameter->backward(Tensor::from($gradient, device: $device));
        return $parameter;
    }

    public static function cases(): iterable
    {
        return RecordedCase::all('clips');
    }

    /** @dataProvider cases */
    public function testItFollowsPyTorch(array $case): void
    {
        [$run, $clip] = [new RecordedCase($case), RecordedCase::camelCase($case['clip'][0])];
        foreach ($case['norms'] as $norm) {
            $run->step(static fn(array $parameters) => self::assertEqualsWithDelta(
                $norm,
                Utils::$clip($parameters, ...RecordedCase::arguments($case['clip'][1]))?->item(),
                1e-5,
            ));
        }
        self::assertEqualsWithDelta($case['parameters'], $run->values(), 1e-5);
    }

    public function testItTakesOneTensorAndPassesOverThoseWithNoGradient(): void
    {
        [$x, $frozen] = [self::withGradient([3.0, -4.0]), Tensor::ones([2])];
        self::assertSame([0.0, 5.0, 5.0], [
            Utils::clipGradNorm_([$frozen], 1)->item(),
            Utils::clipGradNorm_([$x, $frozen, $x], INF)->item(),
            Utils::clipGradNorm_($x, 1)->item(),
        ]);
        self::assertEqualsWithDelta([0.6, -0.8], $x->grad()->toArray(), 1e-6);
    }

    public function testOneNormSpansDevices(): void
    {
        $parameters = [self::withGradient([3.0]), self::withGradient([4.0], self::vulkan()['id'])];
        Utils::clipGradNorm_($parameters, 1);
        self::assertEqualsWithDelta([0.6, 0.8], array_map(static fn($x) => $x->grad()->item(), $parameters), 1e-6);
    }

    public function testNothingIsReadUnlessAnErrorIsAskedFor(): void
    {
        $code = '$x = Tensor::ones([3], requiresGrad: true); $x->sum()->backward();
            $flushes = function (bool $strict) use ($x): int {
                $before = Engine::stats()["flushes"];
                Talario\NN\Utils::clipGradValue_($x, 1);
                Talario\NN\Utils::clipGradNorm_($x, 1, errorIfNonfinite: $strict);
                return Engine::stats()["flushes"] - $before;
            };
            echo $flushes(false), $flushes(true);';
        self::assertSame([0, '01'], self::script($code, [], ['TALARIO_EAGER' => '0']));
    }

    public function testBadInputIsRefusedBeforeAnythingIsScaled(): void
    {
        $x = self::withGradient([1.0, INF]);
        self::assertThrows(
            NonFiniteException::class,
            'is INF',
            static fn() => Utils::clipGradNorm_($x, 1, errorIfNonfinite: true),
        );
        self::assertThrows(
            ArgumentException::class,
            'maxNorm must be 0 or more',
            static fn() => Utils::clipGradNorm_($x, -1),
        );
        self::assertThrows(ArgumentException::class, 'not NAN', static fn() => Utils::clipGradValue_($x, NAN));
        self::assertThrows(
            ArgumentException::class,
            'a tensor, not int',
            static fn() => Utils::clipGradValue_([$x, 1], 0.5),
        );
        self::assertSame([1.0, INF], $x->grad()->toArray());
    }
}
