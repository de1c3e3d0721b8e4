<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Trees;

use Override;
use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Estimators\Base\Features;
use Talario\Internal\Estimators\Base\Model;
use Talario\Internal\Estimators\Base\Saved;
use Talario\Internal\Handle;
use Talario\Internal\Tables;
use Talario\Internal\Trees;
use Talario\Tensor;

/**
 * A native ensemble of trees.
 *
 * @internal
 */
final class TreeModel implements Model
{
    /** How many iterations of boosting it has, or else trees. */
    public readonly int $iterations;

    /** How many it tells apart, or 0. */
    public readonly int $classes;

    /** @param ?float $offset an isolation forest's */
    public function __construct(
        public readonly Handle $trees,
        public readonly ?float $offset = null,
    ) {
        [$count, $outputs, $this->classes] = Trees::sizes($trees);
        $this->iterations = intdiv($count, $outputs);
    }

    /** @return array<string, mixed> */
    public function __serialize(): array
    {
        return $this->toSaved();
    }

    /**
     * @param array<string, mixed> $fields
     * @mago-expect analysis:invalid-property-write(4) No constructor has run, so these are the first writes.
     */
    public function __unserialize(array $fields): void
    {
        $model = self::read(new Saved($fields));
        [$this->trees, $this->offset] = [$model->trees, $model->offset];
        [$this->iterations, $this->classes] = [$model->iterations, $model->classes];
    }

    public static function fromSaved(Saved $saved, ?LabelEncoder $encoder = null): self
    {
        $model = self::read($saved);
        $classes = count($encoder ?? []);
        return $model->classes === $classes
            ? $model
            : throw new ArgumentException("the trees have {$model->classes} classes, and the model has {$classes}");
    }

    /** The features as the native side reads them. A tensor of floats is not made a table, and NaN in it is missing. */
    public static function samples(Dataset $data): Handle
    {
        return Features::areFloat32($data) ? Trees::matrix(self::matrix($data)) : Features::table($data);
    }

    /** The same, but always as a table. */
    public static function table(Dataset $data): Handle
    {
        return (
            Features::areFloat32($data)
                ? Tables::fromMatrix(
                    self::matrix($data),
                    array_map(strval(...), range(0, $data->source()->width() - 1)),
                )
                : Features::table($data)
        );
    }

    #[Override]
    public function toSaved(): array
    {
        [$bytes, $digest] = Trees::save($this->trees);
        return ['trees' => $bytes, 'digest' => $digest, 'offset' => $this->offset];
    }

    /** A classifier's are logits if it is boosted, and otherwise probabilities. */
    #[Override]
    public function outputs(Dataset $rows): Tensor|array
    {
        $samples = self::samples($rows);
        return $this->classes > 0 ? Trees::scores($this->trees, $samples) : Trees::predict($this->trees, $samples);
    }

    /**
     * @param ?list<int> $classes the one to explain in each row
     * @return array{list<float>, list<list<float>>} each row's base, and its contributions by column
     */
    public function explain(Dataset $rows, ?array $classes): array
    {
        return Trees::explain($this->trees, self::samples($rows), $classes);
    }

    private static function read(Saved $saved): self
    {
        $digest = $saved->like('digest', '');
        if (preg_match('/^[0-9a-f]{64}$/D', $digest) !== 1) {
            throw new ArgumentException('digest must be a SHA-256 in hexadecimal');
        }
        $trees = Trees::load($saved->tensor('trees'), $digest);
        return new self($trees, $saved->has('offset') ? $saved->like('offset', 0.0) : null);
    }

    private static function matrix(Dataset $data): Tensor
    {
        return $data
            ->samples()
            ->detach()
            ->reshape([count($data), $data->source()->width()])
            ->float();
    }
}
