<?php

declare(strict_types=1);

namespace Talario\Tests;

use Talario\Tests\Saved\StoreCase;

final class TransformerLimitsTest extends StoreCase
{
    /** Its n-grams are nearly all distinct, so their vocabulary is hundreds of times larger. */
    private const TEXT = '$data = Talario\Dataset::fromRows([["t" => implode(" ", array_map(md5(...), range(1, 9000)))]]);';

    public static function hoards(): array
    {
        return [
            'the terms of one cell' => [
                self::TEXT
                    . '(new Talario\Transformers\TfidfVectorizer(ngramRange: [1, 32], analyzer: "char"))->fit($data)',
            ],
            'dense categories' => [
                '$data = Talario\Dataset::fromRows(array_map(fn ($i) => ["id" => "u$i"], range(1, 9000)));
                (new Talario\Transformers\OneHotEncoder(maxCategories: 9000))->fitTransform($data)',
            ],
            'a decomposition' => [
                '(new Talario\Transformers\PCA())->fit(Talario\Dataset::fromTensors(Tensor::rand([1300, 1200])))',
            ],
        ];
    }

    /** @dataProvider hoards */
    public function testTheMemoryLimitThrowsInTime(string $hoard): void
    {
        $code =
            'ini_set("talario.memory_limit", "32M"); $start = peakKilobytes();
            try { '
            . $hoard
            . '; } catch (Talario\Exception\MemoryException) { echo (peakKilobytes() - $start) >> 10; }';
        [$status, $megabytes] = self::script($code);
        self::assertSame([0, true], [$status, ctype_digit($megabytes)], $megabytes);
        self::assertLessThan(64, (int) $megabytes);
    }

    public function testTheRowsOfAWideTableDecideTheMemoryOfAFit(): void
    {
        $code = 'ini_set("talario.memory_limit", "32M");
            $data = Talario\Dataset::fromTensors(Tensor::randn([20, 10_000]), Tensor::randn([20]));
            echo count((new Talario\Transformers\PCA(3))->fit($data)->components()), " ";
            echo round((new Talario\Estimators\LinearRegression())->fit($data)->score($data), 6);';
        self::assertSame([0, '3 1'], self::script($code));
    }
}
