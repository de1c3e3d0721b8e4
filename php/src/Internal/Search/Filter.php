<?php

declare(strict_types=1);

namespace Talario\Internal\Search;

use Closure;
use Talario\Exception\ArgumentException;

/**
 * The `where` of a search: conditions on metadata, or a function of it.
 *
 * @internal
 */
final class Filter
{
    /** @var list<list<string>> A document needs one term of each list. */
    private array $conditions = [];

    /** @var ?Closure(array<array-key, mixed>): bool */
    private readonly ?Closure $predicate;

    /** @param array<array-key, mixed>|Closure(array<array-key, mixed>): bool $where */
    public function __construct(array|Closure $where)
    {
        $this->predicate = is_array($where) ? null : $where;
        /** @var mixed $wanted */
        foreach (is_array($where) ? $where : [] as $key => $wanted) {
            $values = is_iterable($wanted) ? iterator_to_array($wanted) : [$wanted];
            // Text keys would be another library's operators, such as ['$gt' => 3].
            $hasNames = array_filter(array_keys($values), is_string(...)) !== [];
            if (!is_string($key) || $hasNames || array_filter($values, Metadata::isPlain(...)) !== $values) {
                throw new ArgumentException(
                    "search: where needs a value or a list of values for each key, as in ['lang' => ['de', 'en']]; "
                    . 'for other conditions, pass a function of the metadata',
                );
            }
            $this->conditions[] = Metadata::terms([$key => array_values($values)]);
        }
    }

    /** @return list<list<int>> the conditions as hashes. Two terms may share one, so `accepts()` has the last word. */
    public function hashes(): array
    {
        return array_map(static fn(array $terms): array => array_map(Metadata::hash(...), $terms), $this->conditions);
    }

    /** @param array<array-key, mixed> $metadata */
    public function accepts(array $metadata): bool
    {
        $terms = $this->conditions === [] ? [] : Metadata::terms($metadata);
        foreach ($this->conditions as $wanted) {
            if (array_intersect($wanted, $terms) === []) {
                return false;
            }
        }
        return $this->predicate === null || ($this->predicate)($metadata);
    }
}
