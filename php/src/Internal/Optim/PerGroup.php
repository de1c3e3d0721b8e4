<?php

declare(strict_types=1);

namespace Talario\Internal\Optim;

use Talario\Exception\ArgumentException;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\TypeCheck;
use Talario\Optim\Optimizer;

/**
 * A schedule's argument that is one value for every group, or a list with one for each.
 *
 * @internal
 * @template T
 */
final class PerGroup
{
    /** @param T|list<T> $given */
    public function __construct(
        public readonly mixed $given,
        private readonly string $subject,
        Optimizer $optimizer,
    ) {
        $groups = count($optimizer->paramGroups());
        if (is_array($given) && count($given) !== $groups) {
            throw $this->misfit($groups);
        }
    }

    /**
     * @param float|array<mixed> $given
     * @return self<float>
     */
    public static function numbers(string $owner, string $name, float|array $given, Optimizer $optimizer): self
    {
        $numbers = TypeCheck::floats((array) $given, "{$owner}: {$name}");
        foreach ($numbers as $number) {
            Check::atLeast($owner, 0, [$name => $number]);
        }
        /** @var self<float> */
        return new self(is_array($given) ? $numbers : $given, "{$owner}: {$name}", $optimizer);
    }

    /** @return T */
    public function of(int $group): mixed
    {
        /** @var T */
        return is_array($this->given) ? $this->given[$group] ?? throw $this->misfit($group + 1) : $this->given;
    }

    private function misfit(int $groups): ArgumentException
    {
        $count = is_array($this->given) ? count($this->given) : 1;
        return new ArgumentException("{$this->subject} has {$count} values, for {$groups} parameter groups");
    }
}
