<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Closure;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\DefaultDevice;
use Talario\Internal\Support\TypeCheck;
use Talario\Tensor;

/**
 * Validates texts, and runs an encoder over them in batches.
 *
 * @internal
 */
final class Texts
{
    /**
     * @param array<array-key, mixed> $texts
     * @param string $noun what an error calls one of them
     * @return array<array-key, string>
     */
    public static function expect(array $texts, string $noun = 'text'): array
    {
        foreach (array_keys($texts) as $key) {
            if (preg_match('//u', TypeCheck::like($texts[$key], '', "{$noun} '{$key}'")) !== 1) {
                throw new ArgumentException("{$noun} '{$key}' is not UTF-8; convert it, as with mb_convert_encoding()");
            }
        }
        /** @var array<array-key, string> */
        return $texts;
    }

    /**
     * Batches texts of similar length, to save padding. The rows come back in the order of the texts.
     *
     * @param array<array-key, mixed> $texts one or more
     * @param Closure(list<string>): Tensor $run gives a row for each text
     * @param string $device the encoder's
     */
    public static function inBatches(array $texts, int $batchSize, Closure $run, string $device): Tensor
    {
        Check::atLeast('a batch', 1, ['batchSize' => $batchSize]);
        $texts = array_values(self::expect($texts));
        $lengths = array_map(strlen(...), $texts);
        // The longest come first, so that a lack of memory shows at once.
        arsort($lengths);
        $order = array_keys($lengths);
        $batches = array_chunk(array_map(static fn(int $at): string => $texts[$at], $order), max(1, $batchSize));
        return Engine::noGrad(static function () use ($order, $batches, $run, $device): Tensor {
            $rows = Tensor::cat(DefaultDevice::with($device, static fn(): array => array_map($run, $batches)));
            asort($order);
            return count($order) === 1
                ? $rows
                : $rows->indexSelect(0, Tensor::from(array_keys($order), device: $rows->device()));
        });
    }
}
