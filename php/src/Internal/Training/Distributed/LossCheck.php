<?php

declare(strict_types=1);

namespace Talario\Internal\Training\Distributed;

use Closure;
use Error;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Exception\MemoryException;
use Talario\Internal\ShardSums;
use Talario\Internal\Training\Criterion;
use Talario\TalarioException;
use Talario\Tensor;

/**
 * Finds how a user's loss combines rows, by calling it on copies of a shard's. Copies leave a mean as it is, and each
 * adds the same amount to a sum. They add less and less to a contrastive loss.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Outputs may be a tensor or an array of anything.
 */
final class LossCheck
{
    /** Losses that differ by less than this share are equal but for rounding. */
    private const ROUNDING = 1e-4;

    /** So many copies must each add the same, to within this share, which a loss with noise does not do by chance. */
    private const COPIES = 6;
    private const SPREAD = 0.1;

    /** Whether it has been seen to take a mean over labels for each row, and not one for all. */
    public bool $isPerRow = false;

    public function __construct(
        private readonly Criterion $criterion,
    ) {}

    /** Refuses a loss that the mean of the shards' does not stand for. */
    public function run(mixed $outputs, ?Tensor $target, int $rows, ForwardState $state): void
    {
        $measure =
            fn(int $copies): ?array => $this->criterion->withoutSideEffects(fn(): ?array => Engine::noGrad(fn(): ?array => $this->measure(
                self::repeated($outputs, $copies, [$rows, $target?->numel() ?? $rows]),
                $target === null ? null : self::copied($target, $copies),
                $state,
            )));
        [$once, $twice] = [$measure(1), $measure(2)];
        if ($once === null || $twice === null) {
            return;
        }
        if (self::isSum($once[0], $twice[0], static fn(int $copies): float => $measure($copies)[0] ?? NAN)) {
            throw new ArgumentException(
                'fit: the loss, or a term of it, is a sum over the rows, but the shards of a batch are averaged. Divide'
                . " it by the number of rows, pass a built-in loss module with reduction: 'sum' as the loss, or pass shards: 1.",
            );
        }
        if ($twice[1] !== $once[1] && $twice[1] !== (2 * $once[1])) {
            throw new ArgumentException(
                'fit: the loss calls a mean crossEntropy or nllLoss both for parts of a batch and for all of it, and shards'
                . " cannot tell the calls apart. Use reduction: 'none' for the parts, or pass shards: 1.",
            );
        }
        $this->isPerRow = $this->isPerRow || $twice[1] !== $once[1];
    }

    /** @param Closure(int): float $lossOf takes the number of copies */
    private static function isSum(float $once, float $twice, Closure $lossOf): bool
    {
        [$rise, $last] = [$twice - $once, $twice];
        $isSum = abs($rise) > (self::ROUNDING * abs($once));
        for ($copies = 3; $isSum && $copies <= self::COPIES; $copies++) {
            [$before, $last] = [$last, $lossOf($copies)];
            $isSum = abs($last - $before - $rise) < (self::SPREAD * abs($rise));
        }
        return $isSum;
    }

    /** @return ?array{float, int} the loss, and how many means over labels it has taken; null if it cannot say */
    private function measure(mixed $outputs, ?Tensor $target, ForwardState $state): ?array
    {
        ShardSums::watchMeans();
        try {
            return [(float) $this->criterion->loss($outputs, $target)->item(), ShardSums::countMeans()];
        } catch (MemoryException $error) {
            throw $error;

            // @mago-expect analysis:avoid-catching-error A loss may fit only the model's latest batch, or need the tape.
        } catch (TalarioException|Error) {
            return null;
        } finally {
            ShardSums::countMeans();
            $state->restore();
        }
    }

    /** @param list<int> $lengths those of a tensor that has the shard's rows, where an array may hold others too */
    private static function repeated(mixed $outputs, int $copies, array $lengths, bool $isPart = false): mixed
    {
        if (is_array($outputs)) {
            return array_map(static fn(mixed $part): mixed => self::repeated($part, $copies, $lengths, true), $outputs);
        }
        if (!$outputs instanceof Tensor) {
            return $outputs;
        }
        $hasRows = !$isPart || in_array($outputs->shape()[0] ?? null, $lengths, true);
        return $hasRows ? self::copied($outputs, $copies) : $outputs;
    }

    private static function copied(Tensor $rows, int $copies): Tensor
    {
        return $rows->dim() === 0 ? $rows : Tensor::cat(array_map(static fn(): Tensor => $rows, range(1, $copies)));
    }
}
